// What is on show is in the address, as #view=graph&story=US-1&part=diff, so that it can be reloaded and gone back to.

export const route = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const link = (changes) => `#${new URLSearchParams(Object.entries({ ...route(), ...changes }).filter(([, value]) => value))}`;

/** A link that names no view leaves the view as it is. */
export const storyLink = (story) => `#${new URLSearchParams({ story })}`;

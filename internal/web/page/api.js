// Talks to the server.

// The token leaves the address bar, so that it is not bookmarked or shown. Storage, unlike a cookie, is this port's own.
const here = new URL(location);
if (here.searchParams.has("token")) {
  localStorage.setItem("token", here.searchParams.get("token"));
  here.searchParams.delete("token");
  history.replaceState(null, "", here);
}

export const address = (path, query) => `/api/${path}?${new URLSearchParams({ feature: here.searchParams.get("feature") ?? "", ...query })}`;

async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("This page is no longer served, so it does not change. The command naxos serve starts it again.");
  });
  if (!response.ok) throw new Error((await response.text()).trim());
  return response.status === 204 ? undefined : response.json();
}

export const read = (path, query) => request(address(path, query));

export const act = (command, order = {}) =>
  request(address(command), { method: "POST", headers: { Authorization: `Bearer ${localStorage.getItem("token")}` }, body: JSON.stringify(order) });

/** Hands show the status, now and after each change, and fail whatever keeps it from that. */
export function follow(show, fail) {
  let source;
  const look = () => read("status").then(show, fail);
  // A hidden tab lets go of its connection, as a browser has only six.
  const connect = () => {
    source?.close();
    if (document.hidden) return;
    source = new EventSource(address("follow"));
    source.onmessage = ({ data }) => show(JSON.parse(data));
    source.onerror = look; // which learns the cause
  };
  document.addEventListener("visibilitychange", connect);
  // A hidden tab still looks now and then, so that its title tells of a question.
  setInterval(() => (document.hidden ? look() : source.readyState === EventSource.CLOSED && connect()), 5000);
  connect();
  if (document.hidden) look();
}

/** Gives a function that starts task or, while it runs, has it run once more, after a rest that grows with its cost. */
export function paced(task) {
  let running, wanted;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        const began = performance.now();
        await task();
        await new Promise((done) => setTimeout(done, Math.min(3000, 3 * (performance.now() - began))));
      }
    } finally {
      running = false;
    }
  };
}

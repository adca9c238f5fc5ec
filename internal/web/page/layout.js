// Lays a dependency graph out in layers. It knows nothing of pixels: a place is a layer, and a position across it.

// A link that skips layers gets a narrow lane in each, so that it passes between stories. Past so many lanes, links
// go straight.
const mostLanes = 4000;
const laneSize = 0.24;
const sweeps = 4;

/**
 * Takes [{id, dependencies}]. Gives the linked stories' places, the links with the places that they pass through,
 * the size of the whole, and the ids of the stories that have no link.
 */
export function layOut(stories) {
  const nodes = new Map(stories.map(({ id }) => [id, { id, layer: 0, size: 1, needs: [], next: [], up: [], down: [] }]));
  for (const story of stories) {
    const node = nodes.get(story.id);
    for (const id of new Set(story.dependencies)) {
      const need = nodes.get(id);
      if (!need || need === node) continue;
      node.needs.push(need);
      need.next.push(node);
    }
  }
  const linked = (node) => node.needs.length + node.next.length > 0;
  const placed = [...nodes.values()].filter(linked);
  rank(placed);

  const layers = [];
  for (const node of placed) (layers[node.layer] ??= []).push(node);
  const links = route(placed, layers);
  const used = layers.filter(Boolean);
  for (const layer of used) spread(layer, () => 0);
  for (let i = 0; i < sweeps; i++) {
    for (const layer of used.toReversed()) align(layer, "down");
    for (const layer of used) align(layer, "up");
  }

  const least = used.reduce((at, layer) => Math.min(at, layer[0].at - layer[0].size / 2), Infinity);
  let breadth = 0;
  for (const node of used.flat()) {
    node.at -= least;
    breadth = Math.max(breadth, node.at + node.size / 2);
  }
  return { placed, links, depth: layers.length, breadth, loose: [...nodes.values()].filter((node) => !linked(node)).map(({ id }) => id) };
}

// Puts each story one layer past its deepest dependency. Those in a cycle stay where the rest has pushed them.
function rank(nodes) {
  const unmet = new Map(nodes.map((node) => [node, node.needs.length]));
  const ready = nodes.filter((node) => node.needs.length === 0);
  for (const node of ready) {
    for (const next of node.next) {
      next.layer = Math.max(next.layer, node.layer + 1);
      unmet.set(next, unmet.get(next) - 1);
      if (unmet.get(next) === 0) ready.push(next);
    }
  }
}

function route(nodes, layers) {
  const links = [];
  let lanes = 0;
  for (const to of nodes) {
    for (const from of to.needs) {
      const through = [from];
      if (lanes + to.layer - from.layer < mostLanes) {
        for (let layer = from.layer + 1; layer < to.layer; layer++, lanes++) {
          const lane = { layer, size: laneSize, up: [], down: [] };
          (layers[layer] ??= []).push(lane);
          through.push(lane);
        }
      }
      through.push(to);
      for (let i = 1; i < through.length; i++) {
        through[i].up.push(through[i - 1]);
        through[i - 1].down.push(through[i]);
      }
      links.push({ from: from.id, to: to.id, through });
    }
  }
  return links;
}

// Orders a layer by where its neighbours on one side are, and moves each as near to them as there is room for.
function align(layer, side) {
  const mean = (node) => (node[side].length ? node[side].reduce((sum, other) => sum + other.at, 0) / node[side].length : node.at);
  const wish = new Map(layer.map((node) => [node, mean(node)]));
  layer.sort((a, b) => wish.get(a) - wish.get(b));
  spread(layer, (node) => wish.get(node));
}

// Places a layer in order and without overlap. Nodes that would collide form a block, centred on their wishes.
function spread(layer, wish) {
  const blocks = [];
  for (const node of layer) {
    let block = { count: 1, size: node.size, start: wish(node) - node.size / 2 };
    while (blocks.length && blocks.at(-1).start + blocks.at(-1).size > block.start) {
      const before = blocks.pop();
      const count = before.count + block.count;
      const start = (before.start * before.count + (block.start - before.size) * block.count) / count;
      block = { count, size: before.size + block.size, start };
    }
    blocks.push(block);
  }
  let index = 0;
  for (const block of blocks) {
    let edge = block.start;
    for (const node of layer.slice(index, (index += block.count))) {
      node.at = edge + node.size / 2;
      edge += node.size;
    }
  }
}

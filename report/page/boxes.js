/* exported Box, BoxTree */

// A frame of the flame graph: the nodes of one function that have the same functions above them.
class Box {
  /**
   * @param {Box | undefined} parent
   * @param {number} id of its function
   * @param {number} kind
   */
  constructor(parent, id, kind) {
    this.parent = parent;
    this.function = id;
    this.kind = kind;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.weight = 0;
    this.before = 0;
    this.after = 0;
    // The weight of all that lies to its left.
    this.offset = 0;
    /** @type {number[]} Pairs: a node, and the node whose weight it brings. */
    this.members = [];
    /** @type {Box[] | undefined} */
    this.children = undefined;
  }

  // The functions from the root to here, which find the box again in another view.
  path() {
    const path = [];
    for (let box = /** @type {Box} */ (this); box.parent; box = box.parent) {
      path.push(box.function);
    }
    return path.reverse();
  }
}

// Makes boxes only as they are asked for, so a huge profile costs no more than what is on screen.
class BoxTree {
  /**
   * @param {Stacks} stacks
   * @param {View} view
   * @param {boolean} inverted callers below their callees
   */
  constructor(stacks, view, inverted) {
    this.stacks = stacks;
    this.view = view;
    this.inverted = inverted;
    this.root = new Box(undefined, 0, KINDS.indexOf('marker'));
    this.add(this.root, 0, 0, 'total');
  }

  /**
   * @param {Box} box
   * @param {number} node
   * @param {number} source
   * @param {keyof Weights} measure
   */
  add(box, node, source, measure) {
    const {shown, diff} = this.view;
    box.members.push(node, source);
    box.weight += shown[measure][source];
    if (diff) {
      box.before += diff.before[measure][source];
      box.after += diff.after[measure][source];
    }
  }

  /**
   * Calls `visit` with each member of the box's children.
   * @param {Box} box
   * @param {(node: number, source: number) => void} visit
   */
  step(box, visit) {
    const {parent, end, size} = this.stacks;
    if (this.inverted && box === this.root) {
      for (let node = 1; node < size; ++node) {
        visit(node, node);
      }
      return;
    }
    for (let i = 0; i < box.members.length; i += 2) {
      const node = box.members[i];
      if (!this.inverted) {
        for (let child = node + 1; child < end[node]; child = end[child]) {
          visit(child, child);
        }
      } else if (parent[node] !== 0) {
        visit(parent[node], box.members[i + 1]);
      }
    }
  }

  /**
   * The widest first.
   * @param {Box} box
   */
  childrenOf(box) {
    if (box.children) {
      return box.children;
    }
    const {shown, diff} = this.view;
    const measure = this.inverted ? 'self' : 'total';
    /** @type {Map<number, Box>} */
    const byFunction = new Map();
    this.step(box, (node, source) => {
      const weight = diff ? diff.before[measure][source] + diff.after[measure][source]
                          : shown[measure][source];
      if (weight > 0) {
        const id = this.stacks.function[node];
        const child = byFunction.get(id) || new Box(box, id, this.stacks.kind[node]);
        byFunction.set(id, child);
        this.add(child, node, source, measure);
      }
    });
    box.children = [...byFunction.values()].filter(child => child.weight > 0);
    box.children.sort((a, b) => b.weight - a.weight || a.function - b.function);
    let offset = box.offset;
    for (const child of box.children) {
      child.offset = offset;
      offset += child.weight;
    }
    return box.children;
  }

  /**
   * As far along the path as there are boxes.
   * @param {number[]} path
   */
  find(path) {
    let box = this.root;
    for (const id of path) {
      const child = this.childrenOf(box).find(candidate => candidate.function === id);
      if (!child) {
        break;
      }
      box = child;
    }
    return box;
  }

  /**
   * The boxes of the functions, the widest first. A function that calls itself counts once.
   * @param {Uint8Array} matches
   */
  boxesOf(matches) {
    const leadsToMatch = this.inverted ? this.stacks.stacksWith(matches) : this.stacks.subtreesWith(matches);
    const found = [];
    const pending = [this.root];
    for (let box = pending.pop(); box; box = pending.pop()) {
      for (const child of this.childrenOf(box)) {
        if (matches[child.function] && child.function !== box.function) {
          found.push(child);
        }
        if (child.members.some((node, index) => index % 2 === 0 && leadsToMatch[node])) {
          pending.push(child);
        }
      }
    }
    return found.sort((a, b) => b.weight - a.weight || a.depth - b.depth || a.offset - b.offset);
  }
}

/* exported Stacks, KINDS */

// In the order of FrameKind.
const KINDS = ['native', 'kernel', 'inlined', 'interpreted', 'marker', 'process'];
const PROCESS = KINDS.indexOf('process');

// The tree of all stacks, and sums over it. Node 0 is the root.
class Stacks {
  /** @param {PageData} data */
  constructor(data) {
    const {parentDistance, lineAndKind} = data.nodes;
    this.data = data;
    this.size = parentDistance.length + 1;
    this.functionCount = data.functions.name.length;
    this.parent = new Int32Array(this.size);
    this.line = new Int32Array(this.size);
    this.kind = new Uint8Array(this.size);
    this.function = new Int32Array(this.size);
    for (let node = 1; node < this.size; ++node) {
      this.parent[node] = node - parentDistance[node - 1];
      this.line[node] = lineAndKind[node - 1] >>> 3;
      this.kind[node] = lineAndKind[node - 1] & 7;
      this.function[node] = data.lines.function[this.line[node]];
    }
    // The first node after each one's subtree.
    this.end = new Int32Array(this.size);
    for (let node = this.size - 1; node >= 0; --node) {
      this.end[node] = this.end[node] || node + 1;
      this.end[this.parent[node]] = this.end[this.parent[node]] || this.end[node];
    }
  }

  /**
   * Negative for the root and for a process, which are no functions.
   * @param {number} node
   */
  functionAt(node) {
    return node === 0 || this.kind[node] === PROCESS ? -1 : this.function[node];
  }

  /** @param {number} id */
  nameOf(id) {
    return id === 0 ? 'all' : this.data.texts[this.data.functions.name[id]];
  }

  /** @param {number} id */
  placeOf(id) {
    return this.data.texts[this.data.functions.place[id]];
  }

  /**
   * @param {Rows} rows
   * @param {(row: number, node: number) => void} visit
   */
  forEachRow(rows, visit) {
    for (let row = 0, node = 0; row < rows.nodeStep.length; ++row) {
      node += rows.nodeStep[row];
      visit(row, node);
    }
  }

  /**
   * @param {Rows} rows
   * @param {(row: number) => number} weightOf
   * @returns {Weights}
   */
  weigh(rows, weightOf) {
    const self = new Float64Array(this.size);
    this.forEachRow(rows, (row, node) => {
      self[node] += weightOf(row);
    });
    const total = self.slice();
    for (let node = this.size - 1; node > 0; --node) {
      total[this.parent[node]] += total[node];
    }
    return {self, total};
  }

  /**
   * A key's total counts each sample once, however often the key is in its stack.
   * @param {Weights} weights
   * @param {number} keyCount
   * @param {(node: number) => number} keyOf negative for a node that does not count
   * @returns {Weights}
   */
  sumByKey(weights, keyCount, keyOf) {
    const self = new Float64Array(keyCount);
    const total = new Float64Array(keyCount);
    const countedUpTo = new Int32Array(keyCount);
    for (let node = 1; node < this.size; ++node) {
      const key = keyOf(node);
      if (key >= 0) {
        self[key] += weights.self[node];
        if (node >= countedUpTo[key]) {
          total[key] += weights.total[node];
          countedUpTo[key] = this.end[node];
        }
      }
    }
    return {self, total};
  }

  /**
   * By node: whether its stack has one of the functions.
   * @param {Uint8Array} matches
   */
  stacksWith(matches) {
    const found = new Uint8Array(this.size);
    for (let node = 1; node < this.size; ++node) {
      found[node] = matches[this.function[node]] | found[this.parent[node]];
    }
    return found;
  }

  /**
   * By node: whether its subtree has one of the functions.
   * @param {Uint8Array} matches
   */
  subtreesWith(matches) {
    const found = new Uint8Array(this.size);
    for (let node = this.size - 1; node > 0; --node) {
      found[node] |= matches[this.function[node]];
      found[this.parent[node]] |= found[node];
    }
    return found;
  }

  // The frames in the deepest stack.
  depth() {
    const depths = new Int32Array(this.size);
    let deepest = 0;
    for (let node = 1; node < this.size; ++node) {
      depths[node] = depths[this.parent[node]] + 1;
      deepest = Math.max(deepest, depths[node]);
    }
    return deepest;
  }
}

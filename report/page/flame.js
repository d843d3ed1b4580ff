/* exported FlameGraph */

const ROW_HEIGHT = 18;
const NARROWEST_BOX = 1;
const NARROWEST_LABEL = 26;
// What stays in sight above and below a frame that the graph scrolls to.
const CONTEXT_ROWS = 3;

// Root at the top. The canvas is only as large as its window, and is drawn again on scrolling.
class FlameGraph {
  /**
   * @param {Stacks} stacks
   * @param {(box: Box) => void} onZoom
   */
  constructor(stacks, onZoom) {
    this.scroller = byId('flame-scroller', HTMLElement);
    this.canvas = byId('flame', HTMLCanvasElement);
    const nothing = new Float64Array(stacks.size);
    const unit = UNITS[stacks.data.events[0].unit];
    this.tree = new BoxTree(stacks, {shown: {self: nothing, total: nothing}, unit}, false);
    this.zoom = this.tree.root;
    /** @type {Box | undefined} Under the mouse or the arrow keys. */
    this.cursor = undefined;
    /** @type {Box[][]} By depth, left to right. */
    this.rows = [];
    /** @type {Uint8Array | undefined} */
    this.matches = undefined;
    this.drawIsDue = false;

    // By the deepest stack of any view, so that the rest of the page stays where it is.
    const needed = (stacks.depth() + 2) * ROW_HEIGHT;
    if (needed < this.scroller.clientHeight) {
      this.scroller.style.height = `${needed}px`;
    }
    this.scroller.onscroll = () => this.drawSoon();
    this.canvas.onmousemove = event => this.point(this.boxAt(event));
    this.canvas.onmouseleave = () => this.point(undefined);
    this.canvas.onclick = event => {
      const box = this.boxAt(event);
      if (box) {
        onZoom(box);
      }
    };
    this.scroller.onkeydown = event => {
      const target = isPlainKey(event) && this.targetOf(event.key);
      if (target) {
        event.preventDefault();
        this.point(target);
        this.keepInSight(target);
      } else if (event.key === 'Enter') {
        onZoom(this.cursor || this.zoom);
      }
    };
    new ResizeObserver(() => {
      this.layOut();
      this.describe();
    }).observe(this.scroller);
  }

  /**
   * @param {BoxTree} tree
   * @param {Box} zoom fills the width
   * @param {Uint8Array | undefined} matches
   */
  show(tree, zoom, matches) {
    const hasMoved = tree.inverted !== this.tree.inverted || `${zoom.path()}` !== `${this.zoom.path()}`;
    if (tree !== this.tree || (hasMoved && this.cursor !== zoom)) {
      this.cursor = undefined;
    }
    this.tree = tree;
    this.zoom = zoom;
    this.matches = matches;
    this.layOut();
    if (hasMoved && !this.isInSight(zoom)) {
      this.scrollToZoom();
    }
    this.describe();
  }

  scrollToZoom() {
    this.scroller.scrollTop = (this.zoom.depth - CONTEXT_ROWS) * ROW_HEIGHT;
    this.point(undefined);
    this.draw();
  }

  // An interpreter's start-up frames alone can fill the window.
  scrollPastTrunk() {
    const trunk = this.rows.findIndex(row => row[0].weight < 0.9 * this.zoom.weight);
    if (trunk * ROW_HEIGHT > this.scroller.clientHeight / 2) {
      this.scroller.scrollTop = (trunk - CONTEXT_ROWS) * ROW_HEIGHT;
    }
  }

  /** @param {Box} box */
  isInSight(box) {
    const top = box.depth * ROW_HEIGHT - this.scroller.scrollTop;
    return top > -ROW_HEIGHT && top < this.scroller.clientHeight;
  }

  /** @param {Box} box */
  keepInSight(box) {
    const top = box.depth * ROW_HEIGHT;
    const least = top + ROW_HEIGHT - this.scroller.clientHeight;
    this.scroller.scrollTop = Math.min(Math.max(this.scroller.scrollTop, least), top);
  }

  pixelsPerWeight() {
    return this.scroller.clientWidth / this.zoom.weight;
  }

  layOut() {
    this.rows = [];
    for (let box = this.zoom.parent; box; box = box.parent) {
      this.rows.push([box]);
    }
    this.rows.reverse();
    const least = NARROWEST_BOX / this.pixelsPerWeight();
    for (let row = [this.zoom]; row.length > 0;) {
      this.rows.push(row);
      row = row.flatMap(box => this.tree.childrenOf(box).filter(child => child.weight >= least));
    }
    byId('flame-space', HTMLElement).style.height = `${this.rows.length * ROW_HEIGHT}px`;
    this.draw();
  }

  /** @param {Box} box */
  extentOf(box) {
    if (box.depth <= this.zoom.depth) {
      return {left: 0, width: this.scroller.clientWidth};
    }
    const scale = this.pixelsPerWeight();
    return {left: (box.offset - this.zoom.offset) * scale, width: box.weight * scale};
  }

  drawSoon() {
    if (!this.drawIsDue) {
      this.drawIsDue = true;
      requestAnimationFrame(() => this.draw());
    }
  }

  draw() {
    this.drawIsDue = false;
    const {clientWidth, clientHeight, scrollTop} = this.scroller;
    this.canvas.style.width = `${clientWidth}px`;
    this.canvas.style.height = `${clientHeight}px`;
    const context = prepareCanvas(this.canvas, clientWidth, clientHeight);
    const ink = themeColour('text');
    context.font = fontOfSize(11.5);
    context.strokeStyle = ink;
    const first = Math.floor(scrollTop / ROW_HEIGHT);
    for (const row of this.rows.slice(first, first + clientHeight / ROW_HEIGHT + 2)) {
      for (const box of row) {
        const {left, width} = this.extentOf(box);
        const top = box.depth * ROW_HEIGHT - scrollTop;
        context.globalAlpha = box.depth < this.zoom.depth ? 0.55 : 1;
        context.fillStyle = colourOfBox(this.tree, box, this.matches);
        context.fillRect(left, top, width > 3 ? width - 1 : width * 0.75, ROW_HEIGHT - 1);
        if (width >= NARROWEST_LABEL) {
          context.fillStyle = ink;
          const label = fitName(context, this.tree.stacks.nameOf(box.function), width - 8);
          context.fillText(label, left + 4, top + ROW_HEIGHT / 2);
        }
        if (box === this.cursor) {
          context.strokeRect(left + 0.5, top + 0.5, Math.max(width - 2, 1), ROW_HEIGHT - 2);
        }
      }
    }
  }

  /** @param {MouseEvent} event */
  boxAt(event) {
    const depth = Math.floor((event.offsetY + this.scroller.scrollTop) / ROW_HEIGHT);
    return (this.rows[depth] || []).find(box => {
      const {left, width} = this.extentOf(box);
      return event.offsetX >= left && event.offsetX < left + width;
    });
  }

  /** @param {Box | undefined} box */
  point(box) {
    if (box !== this.cursor) {
      this.cursor = box;
      this.describe();
      this.drawSoon();
    }
  }

  /**
   * The box that many rows below, or else the deepest that is drawn. The leftmost of several.
   * @param {Box} from
   * @param {number} steps
   */
  below(from, steps) {
    let reached = [from];
    for (const row of this.rows.slice(from.depth + 1, from.depth + 1 + steps)) {
      const parents = new Set(reached);
      const next = row.filter(box => box.parent && parents.has(box.parent));
      if (next.length === 0) {
        break;
      }
      reached = next;
    }
    return reached[0];
  }

  /**
   * @param {Box} from
   * @param {number} steps
   */
  above(from, steps) {
    let box = from;
    while (box.parent && box.depth > from.depth - steps) {
      box = box.parent;
    }
    return box;
  }

  /**
   * Where the key takes the cursor, if it is one that does.
   * @param {string} key
   * @returns {Box | undefined}
   */
  targetOf(key) {
    let from = this.cursor || this.zoom;
    if (!this.isInSight(from)) {
      // The wheel has left it behind, so the keys start from what the user sees.
      [from] = this.rows[Math.ceil(this.scroller.scrollTop / ROW_HEIGHT)] || [from];
    }
    const row = this.rows[from.depth] || [];
    const pageRows = Math.floor(this.scroller.clientHeight / ROW_HEIGHT) - 1;
    /** @type {Record<string, (() => Box) | undefined>} */
    const moves = {
      ArrowLeft: () => row[row.indexOf(from) - 1] || from,
      ArrowRight: () => row[row.indexOf(from) + 1] || from,
      ArrowUp: () => this.above(from, 1),
      ArrowDown: () => this.below(from, 1),
      PageUp: () => this.above(from, pageRows),
      PageDown: () => this.below(from, pageRows),
      Home: () => this.tree.root,
      End: () => this.below(from, Infinity),
    };
    const move = moves[key];
    return move && move();
  }

  describe() {
    const box = this.cursor || this.zoom;
    const {stacks, view, root} = this.tree;
    const facts = box === root ? [] : [stacks.placeOf(box.function), KINDS[box.kind]];
    if (view.diff) {
      facts.push(`${view.unit.format(box.before)} to ${view.unit.format(box.after)}`,
                 verdictOf(view.diff.noise, box.before, box.after, 'total', box.function));
    } else {
      facts.push(view.unit.format(box.weight), `${formatShare(box.weight, root.weight)} of all`);
    }
    if (box.depth > this.zoom.depth && this.zoom !== root) {
      facts.push(`${formatShare(box.weight, this.zoom.weight)} of the zoomed frame`);
    }
    const name = make('b');
    byId('status', HTMLElement).replaceChildren(name, make('span', joinFacts(facts)));
    name.title = stacks.nameOf(box.function);
    fitTitles([name]);
  }
}

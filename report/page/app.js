// Controls only ever change the state, and `render` alone puts a state on the screen. So they
// cannot disagree, whether the state came from a click, from history or from a link.
class App {
  /** @param {PageData} data */
  constructor(data) {
    const stacks = new Stacks(data);
    const facets = new Facets(data);
    const fragment = new Fragment(stacks, facets);
    const store = new Store(fragment, (state, misfits) => this.render(state, misfits));
    /** @type {Update} */
    const update = (change, gesture) => store.update(change, gesture);
    const showMore = (/** @type {string} */ list) => update(withMore(store.state, list));
    const open = (/** @type {number} */ id) => update(withOpened(store.state, id));
    this.data = data;
    this.store = store;
    this.views = new Views(stacks, facets);
    this.search = byId('search', HTMLInputElement);
    this.events = byId('event', HTMLSelectElement);
    this.side = byId('side', HTMLSelectElement);
    this.prefersDark = matchMedia('(prefers-color-scheme: dark)');
    this.boxesOf = remembered((/** @type {BoxTree} */ tree, /** @type {Uint8Array} */ matches) =>
        tree.boxesOf(matches));

    showHeading(data);
    this.timeline = data.timeline && new Timeline(data.timeline, update);
    this.picker =
        new Picker(facets, (key, pick) => update(withPick(store.state, facets, key, pick)), showMore);
    this.fillLists = remembered(this.picker.fill.bind(this.picker));
    this.flame = new FlameGraph(stacks, box => this.zoomTo(box));
    this.table = new FunctionTable(stacks, update, () => showMore('functions'), open);
    this.details = new Details(stacks, showMore, open, id => this.table.reveal(id));
    this.stalls = new Stalls(stacks, () => showMore('stalls'), open);
    this.connect(update);
    store.start();
    if (store.state.zoom.length === 0) {
      this.flame.scrollPastTrunk();
    }
  }

  /** @param {Update} update */
  connect(update) {
    const {events, diff} = this.data;
    this.events.append(...events.map(event => new Option(event.label)));
    this.events.hidden = events.length === 1;
    this.events.onchange = () => update({event: this.events.selectedIndex});
    this.side.hidden = !diff;
    this.side.onchange = () => update({side: this.side.value});
    this.search.oninput = () => update({search: this.search.value}, 'search');
    this.search.onkeydown = event => {
      if (event.key === 'Enter' && !event.isComposing) {
        this.goToMatch(event.shiftKey ? -1 : 1);
      }
    };
    byId('invert', HTMLElement).onclick = () => this.invert();
    byId('theme', HTMLElement).onclick = () => this.switchTheme();
    byId('reset', HTMLElement).onclick = () => {
      update(this.resetState());
      this.flame.scrollToZoom();
    };
    document.onkeydown = event => this.onKey(event);
    document.addEventListener('focusout', () => this.store.endGesture());
    this.prefersDark.onchange = () => update({});
  }

  /**
   * @param {State} state
   * @param {string[]} misfits
   */
  render(state, misfits) {
    const shown = this.views.of(state);
    const {event, view, tree, matches, sums} = shown;
    applyTheme(state.theme || (this.prefersDark.matches ? 'dark' : 'light'), Boolean(view.diff));
    showMisfits(misfits);
    this.fillLists(shown.narrowed, shown.threadWeights, state.more);
    this.showControls(state);
    this.showTotals(state, shown);
    if (this.timeline) {
      this.timeline.show(shown.bars, shown.residents, event, state);
    }
    this.flame.show(tree, tree.find(state.zoom), matches);
    this.stalls.show(event, state.more);
    this.table.show(sums, matches, state);
    const chosen = state.opened || this.table.firstFunction();
    this.table.mark(chosen);
    this.details.show(view, sums, chosen, state.opened !== 0, state.more);
  }

  /** @param {State} state */
  showControls(state) {
    const {fragment} = this.store;
    // Setting even the same text would end what an input method is composing.
    if (this.search.value !== state.search) {
      this.search.value = state.search;
    }
    this.events.selectedIndex = state.event;
    this.side.value = state.side;
    this.picker.select(state.picks, this.data.events[state.event]);
    byId('invert', HTMLElement).setAttribute('aria-pressed', `${state.inverted}`);
    // Never disabled: it would drop the focus, and it still scrolls the graph back.
    const isReset = fragment.write(state) === fragment.write(this.resetState());
    byId('reset', HTMLElement).classList.toggle('idle', isReset);
  }

  /**
   * @param {State} state
   * @param {ReturnType<Views['of']>} shown
   */
  showTotals({time, side}, {event, view, count, matched}) {
    const {timeline} = this.data;
    const [whole] = view.shown.total;
    byId('selection', HTMLElement).textContent = joinFacts([
      timeline && time ? new Clock(timeline, 'elapsed').describe(...timesOf(timeline, time)) : '',
      view.diff ? side : formatCount(count, event.noun),
      `${view.unit.format(whole)} ${event.amountPhrase}`,
    ]);
    byId('matched', HTMLElement).textContent =
        matched === undefined ? '' : `${formatShare(matched, whole)} matched (${view.unit.format(matched)})`;
    byId('nothing', HTMLElement).hidden = whole > 0;
  }

  // The zone and the theme are the reader's habits, not a way of looking at the data.
  resetState() {
    const {zone, theme} = this.store.state;
    return {...this.store.fragment.opening, zone, theme};
  }

  /** @param {Box} box */
  zoomTo(box) {
    const opened = box.kind === PROCESS ? 0 : box.function;
    this.store.update({zoom: box.path(), ...withOpened(this.store.state, opened)});
  }

  /** @param {number} step 1 for the next match after the zoomed frame, and -1 for the one before */
  goToMatch(step) {
    const {tree, matches} = this.views.of(this.store.state);
    const boxes = matches ? this.boxesOf(tree, matches) : [];
    if (boxes.length > 0) {
      const current = boxes.indexOf(this.flame.zoom);
      const next = (Math.max(current, Math.min(-step, 0)) + step + boxes.length) % boxes.length;
      this.zoomTo(boxes[next]);
      this.flame.scrollToZoom();
      byId('matched', HTMLElement).append(` \u00b7 ${next + 1} of ${boxes.length.toLocaleString('en')}`);
    }
  }

  invert() {
    this.store.update({inverted: !this.store.state.inverted, zoom: []});
  }

  switchTheme() {
    const wantsDark = !isDark();
    const theme = wantsDark ? 'dark' : 'light';
    this.store.update({theme: wantsDark === this.prefersDark.matches ? '' : theme});
  }

  stepBack() {
    const {store} = this;
    const {search, zoom, time, opened} = store.state;
    if (closePopups(null)) {
      return;
    }
    if (search) {
      store.update({search: ''});
    } else if (zoom.length > 0) {
      this.zoomTo(this.views.of(store.state).tree.root);
    } else if (time) {
      store.update({time: undefined});
    } else if (opened) {
      store.update(withOpened(store.state, 0));
    }
    this.search.blur();
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const isTyping = event.target === this.search || event.target instanceof HTMLSelectElement;
    /** @type {Record<string, () => void>} */
    const actions = {
      'Escape': () => this.stepBack(),
      '/': () => this.search.focus(),
      'i': () => this.invert(),
      't': () => this.switchTheme(),
    };
    const action = actions[event.key];
    if (action && isPlainKey(event) && (!isTyping || event.key === 'Escape')) {
      event.preventDefault();
      action();
    }
  }
}

new App(JSON.parse(byId('data', HTMLScriptElement).text));

/* exported Store */

// Browsers refuse to change the URL for some seconds after a burst, as from a key that is held.
const URL_RETRY_MS = 500;
const MOST_URL_RETRIES = 60;

// Holds the one state, and keeps the URL and the browser's history in step with it.
class Store {
  /**
   * @param {Fragment} fragment
   * @param {(state: State, misfits: string[]) => void} render
   */
  constructor(fragment, render) {
    this.fragment = fragment;
    this.render = render;
    this.state = fragment.opening;
    /** @type {string | undefined} */
    this.gesture = undefined;
    // Whether the state is a step that history does not have yet.
    this.isNewStep = false;
    this.retry = 0;
    /** @type {string[]} What the state lacks of the URL that it came from. */
    this.misfits = [];
  }

  start() {
    // Back, Forward, and a fragment that was typed or pasted.
    window.onpopstate = () => this.followUrl();
    // A browser may put old values into the controls while it loads or revives a page.
    window.onpageshow = () => this.render(this.state, this.misfits);
    this.followUrl();
  }

  followUrl() {
    const {state, misfits} = this.fragment.read(location.hash.slice(1));
    this.state = state;
    this.misfits = misfits;
    this.gesture = undefined;
    this.isNewStep = false;
    this.render(state, misfits);
    this.writeUrl(0);
  }

  /**
   * @param {Partial<State>} change
   * @param {string=} gesture as for an Update
   */
  update(change, gesture) {
    const before = this.fragment.write(this.state);
    this.state = {...this.state, ...change};
    this.misfits = [];
    // First, so that a search that never ends is not in the URL for Reload to run again.
    this.render(this.state, this.misfits);
    if (this.fragment.write(this.state) !== before) {
      this.isNewStep = this.isNewStep || !gesture || gesture !== this.gesture;
      this.gesture = gesture;
      this.writeUrl(0);
    }
  }

  endGesture() {
    this.gesture = undefined;
  }

  /** @param {number} retries so far */
  writeUrl(retries) {
    clearTimeout(this.retry);
    const text = this.fragment.write(this.state);
    const isWritten = () => location.hash.slice(1) === text;
    try {
      if (!isWritten()) {
        const url = location.href.split('#')[0] + (text && `#${text}`);
        history[this.isNewStep ? 'pushState' : 'replaceState'](null, '', url);
      }
    } catch (error) {
      // A sandboxed preview never allows it, and the page works all the same.
    }
    if (isWritten()) {
      this.isNewStep = false;
    } else if (retries < MOST_URL_RETRIES) {
      this.retry = setTimeout(() => this.writeUrl(retries + 1), URL_RETRY_MS);
    }
  }
}

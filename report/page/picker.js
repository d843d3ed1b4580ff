/* exported Picker */

// A browser takes seconds to fill a list with all the processes of a build machine.
const FIRST_CHOICES = 1000;

// A list for each facet.
class Picker {
  /**
   * @param {Facets} facets
   * @param {(key: string, pick: string) => void} onPick the pick is empty for everything
   * @param {(key: string) => void} onMore
   */
  constructor(facets, onPick, onMore) {
    this.facets = facets;
    this.lists = facets.all.map(({key, title}) => {
      const select = make('select');
      select.name = key;
      select.setAttribute('autocomplete', 'off');
      select.setAttribute('aria-label', title);
      select.onchange = () =>
          select.selectedOptions[0].className === 'more' ? onMore(key) : onPick(key, select.value);
      return select;
    });
    byId('facets', HTMLElement).append(...this.lists);
  }

  /**
   * @param {ReturnType<Facets['narrow']>} narrowed
   * @param {Float64Array} weights by thread
   * @param {State['more']} more
   */
  fill({picks, offered}, weights, more) {
    this.facets.all.forEach((facet, index) => {
      const pick = picks.get(facet.key);
      const choices = Facets.choicesOf(facet, offered[index], weights, pick);
      const limit = limitOf(more, facet.key, FIRST_CHOICES);
      const listed = choices.filter((choice, place) => place < limit || choice.text === pick);
      const whole = offered[index].reduce((sum, thread) => sum + weights[thread], 0);
      const options = document.createDocumentFragment();
      options.append(new Option(facet.everything, ''));
      for (const {text, weight} of listed) {
        options.append(new Option(joinFacts([text, formatShare(weight, whole)]), text));
      }
      if (listed.length < choices.length) {
        const text = `List more (${(choices.length - listed.length).toLocaleString('en')} left)`;
        options.append(Object.assign(new Option(text), {className: 'more'}));
      }
      this.lists[index].replaceChildren(options);
    });
  }

  /**
   * @param {State['picks']} picks
   * @param {EventSeries} event
   */
  select(picks, event) {
    this.lists.forEach((list, index) => {
      list.value = picks.get(list.name) || '';
      list.hidden = Boolean(this.facets.all[index].needsCauses) && !event.hasCauses;
    });
  }
}

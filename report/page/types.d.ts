// What ereport embeds in a page. Tables are columns of equal length, and ids are indexes.

interface PageData {
  title: string;
  facts: string[];
  notices: { message: string; hint: string; isMinor: boolean }[];

  texts: string[];
  // Function 0 stands for the root. `name`, `place` and `file` are ids of texts.
  functions: { name: number[]; place: number[] };
  // With `code`, a node's line stands for one address, and `shared` is the one for all of its number.
  lines: { function: number[]; file: number[]; number: number[]; shared?: number[] };
  // A prefix tree from node 1 on, each subtree unbroken. `lineAndKind` is line * 8 + kind.
  nodes: { parentDistance: number[]; lineAndKind: number[] };
  // Those that were recorded. The first is the default.
  events: EventSeries[];

  // Only in a profile's page.
  sources?: { host: string; keys: string[]; values: string[] }[];
  processes?: { name: string[]; pid: number[]; source: number[]; recording: number[] };
  // The sets of labels that programs have set. The first is empty.
  requests?: { keys: string[]; values: string[] }[];
  // A thread has a row for each of its requests, and for each cause. That is empty for other events.
  threads?: {
    name: string[]; tid: number[]; process: number[]; request: number[]; cause: string[]; isIdle: number[];
  };
  stalls?: Stall[];
  timeline?: TimeScale;
  // By how much each process's resident size differs from that in the bin before.
  residents?: { process: number[]; bin: number[]; kib: number[] };
  // By function, on request. `lacks` says why a listing is absent.
  code?: Record<number, { source?: ListingRows; instructions?: ListingRows; lacks: string[] } | undefined>;
  // The name of one of `events`.
  opensOn?: string;

  // Only in a diff, where a row's thread is 0 for BEFORE and 1 for AFTER.
  diff?: Noise;
}

// The rows of `ereport annotate`.
interface ListingRows {
  kind: number[];  // an index of ROW_KINDS
  label: string[];
  text: string[];
  note: string[];
  // What it is weighed by, or 0.
  key: number[];
  // Rows, by their index.
  jumpedTo: number[];
  keyCount: number;
  // Ids of lines, and the key that each counts for.
  lines: number[];
  keysOfLines: number[];
}

// A row of `ereport waits`. Its node is that of its call site.
interface Stall {
  cause: string;
  site: string;
  node: number;
  count: number;
  total: string;
  p99: string;
  longest: string;
  waker: string;
}

// Times count from the start of the earliest capture. A row's bin counts from `firstBin`, which
// --from moves.
interface TimeScale {
  binUs: number;
  firstBin: number;
  bins: number;
  fromUs: number;
  toUs: number;
  // Absent where the captures have no date.
  startUnixUs?: number;
  recordings: Recording[];
}

// One run of erecord, however many files it wrote.
interface Recording {
  // The spans in which it ran.
  startUs: number[];
  endUs: number[];
  // Without exact times, rows come a chunk at a time: how long the chunks in each bin are.
  held?: { bin: number[]; us: number[] };
}

// A row of record/model/event_types.h, and what was recorded of it.
interface EventSeries {
  name: string;
  label: string;
  noun: string;
  unit: string;  // a key of UNITS
  amountPhrase: string;
  ratePhrase: string;
  sortsByTotal: boolean;
  hasCauses: boolean;
  rows: Rows;
  // For a state, whose `rows` are those of the last moment: what each bin adds to it, or takes away.
  changes?: Rows;
}

interface Rows {
  // The difference from the node of the row before.
  nodeStep: number[];
  thread: number[];
  bin: number[];
  count: number[];
  // In steps of the unit: microseconds for a time.
  amount: number[];
}

// The NoiseModel of report/profile/noise.h. A diff's amounts are scaled, and means of runs.
interface Noise {
  beforeStep: number;
  afterStep: number;
  sigmas: number;
  drift: number;
  // With several runs, by function: the share of BEFORE plus AFTER that their spread explains.
  spread?: { self: number[]; total: number[] };
}

// How to show the amounts of an event.
interface Unit {
  quantity: string;
  format: (amount: number) => string;
  // Of an amount for each microsecond.
  formatRate: (rate: number) => string;
}

// Amounts by node, or by some key.
interface Weights {
  self: Float64Array;
  total: Float64Array;
}

// What the controls leave to show.
interface View {
  shown: Weights;
  unit: Unit;
  // In a diff; `shown` is one of the two.
  diff?: { before: Weights; after: Weights; noise: Noise };
}

// From the first bin to the last, both included.
type Span = [number, number];

// All that the user has chosen. The controls, the views and the URL's fragment follow from it.
// It is replaced, never changed, so a part that is the same object is still the same.
interface State {
  // An index of `events`.
  event: number;
  side: string;
  // By the key of a facet.
  picks: ReadonlyMap<string, string>;
  time: Span | undefined;
  search: string;
  inverted: boolean;
  // The functions from the root to the frame that fills the width.
  zoom: number[];
  // The function whose details the user asked for, or 0.
  opened: number;
  // The key of a column, or empty for the event's own order.
  sort: string;
  reversed: boolean;
  // By list: how often the user asked for more of it.
  more: ReadonlyMap<string, number>;
  zone: string;
  // Empty to follow the system.
  theme: string;
}

// Changes that follow each other under one `gesture`, as a word's letters do, are one step of history.
type Update = (change: Partial<State>, gesture?: string) => void;

interface Column {
  key: string;
  title: string;
  style: string;
  text: (id: number) => string;
  // A column of names has none, and sorts by its text.
  value?: (id: number) => number;
  decorate?: (id: number, cell: HTMLElement) => void;
}

// A way to narrow the threads: by host, by one label, by process, by thread or by cause.
interface Facet {
  key: string;
  title: string;
  everything: string;
  // By thread: the choice that takes it in, and the one that takes in all of the same name.
  own: string[];
  group?: string[];
  needsCauses?: boolean;
}

// One bin of the timeline.
interface Bar {
  // Amounts for each microsecond recorded: of all rows, and of those that match the search.
  // For a state, the amounts at the bin's end.
  rate: number;
  matchedRate: number;
  // When anything was being recorded: starts and ends in microseconds, and their sum.
  recorded: [number, number][];
  recordedUs: number;
}

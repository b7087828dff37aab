import { useLayoutEffect, useReducer } from "preact/hooks";

/** A value that views can watch. */
export class Atom<T> {
  readonly #watchers = new Set<() => void>();

  constructor(private current: T) {}

  get value(): T {
    return this.current;
  }

  set value(next: T) {
    if (next === this.current) return;
    this.current = next;
    for (const watcher of [...this.#watchers]) watcher();
  }

  /** Returns the function that ends the watch. */
  watch(watcher: () => void): () => void {
    this.#watchers.add(watcher);
    return () => this.#watchers.delete(watcher);
  }
}

export function useAtom<T>(atom: Atom<T>): T {
  const [, redraw] = useReducer<number, void>((turn) => turn + 1, 0);
  useLayoutEffect(() => atom.watch(redraw), [atom]);
  return atom.value;
}

import { useState } from "preact/hooks";

/** The language takes names that differ only in case, or in `_` for a space, as one. */
export const sameName = (a: string, b: string) => {
  const key = (name: string) => name.toLowerCase().replace(/[\s_]+/g, " ");
  return key(a) === key(b);
};

/** Lanes with no bar yet. One ends when its concept reaches the text, or when the whole text is replaced. */
export function useDrafts(written: string[], generation: number): [string[], (names: string[]) => void] {
  const [state, setState] = useState({ generation, names: [] as string[] });
  const isNew = (name: string, index: number, names: string[]) =>
    ![...written, ...names.slice(0, index)].some((other) => sameName(other, name));
  const names = state.generation === generation ? state.names.filter(isNew) : [];
  if (names.length !== state.names.length) setState({ generation, names });
  return [names, (next) => setState({ generation, names: next })];
}

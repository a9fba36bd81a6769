// What the user has done in any editor that has not reached a node's stored text yet.

const inFlight = new Set<Promise<unknown>>();
/** A drag under way or a half-typed name, each as the function that ends it where it stands. */
const unfinished = new Set<() => void>();

export function trackEdit(edit: Promise<unknown>): void {
  inFlight.add(edit);
  edit.finally(() => inFlight.delete(edit));
}

/** Has `finish` called before a queue or a save. Returns the function that takes that back. */
export function finishOnFlush(finish: () => void): () => void {
  unfinished.add(finish);
  return () => void unfinished.delete(finish);
}

export const hasPendingEdits = () => inFlight.size + unfinished.size > 0;

/** Resolves once every node's stored text holds all that the user has done. */
export async function flushEdits(): Promise<void> {
  for (const finish of [...unfinished]) finish();
  while (inFlight.size > 0) await Promise.allSettled(inFlight);
}

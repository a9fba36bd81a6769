// What an input will be when the graph runs, as far as that can be told without running it.
import { calculate } from "./arithmetic";
import { SPEC, type Widget } from "./graph";
import { type Output, type Place, sourceOf } from "./places";

export interface Known {
  value: unknown;
  /** Where the value is typed, if it arrives unchanged. */
  widget?: Widget;
}

type Read = (name: string) => Known | undefined;
type Rule = (read: Read, output: Output) => Known | undefined;

const constant: Rule = (read, { place }) => read(place.node.widgets?.[0]?.name ?? "");

const math: Rule = (read, { slot }) => {
  const value = calculate(String(read("expression")?.value), (name) => read(`values.${name}`)?.value);
  return value === undefined ? undefined : { value: [value, Math.trunc(value), value !== 0][slot] };
};

/** Nodes whose output follows from their inputs. Any other node's is known only after a run. */
const RULES = new Map<string, Rule>([
  ...["Int", "Float", "Boolean", "String", "StringMultiline"].map(
    (kind) => [`Primitive${kind}`, constant] as const,
  ),
  ...["INT", "Float", "String"].map((kind) => [`${kind}Constant`, constant] as const),
  [SPEC, (read, { place, slot }) => read(place.node.outputs[slot]?.name ?? "")],
  ["PreviewAny", (read) => read("source")],
  ["ComfyMathExpression", math],
  [
    "ComfySwitchNode",
    (read) => {
      const on = read("switch");
      return on && read(on.value ? "on_true" : "on_false");
    },
  ],
]);

/** Bounds the work on a graph whose wires run in a circle, or fan out and join many times. */
const MAX_READS = 500;

export function knownInput(place: Place, name: string, budget = { reads: MAX_READS }): Known | undefined {
  const source = budget.reads-- > 0 ? sourceOf(place, name) : undefined;
  if (!source || "widget" in source) return source && { value: source.widget.value, widget: source.widget };
  return RULES.get(source.place.node.type)?.((input) => knownInput(source.place, input, budget), source);
}

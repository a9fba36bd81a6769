// The arithmetic of ComfyUI's Math Expression node, which templates use to turn seconds into a length.

type Operation = (...values: number[]) => number;

/** Python rounds a half to the even side. */
const round: Operation = (x) => (Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x));

const FUNCTIONS = new Map<string, Operation>([
  ["abs", Math.abs],
  ["ceil", Math.ceil],
  ["float", Number],
  ["floor", Math.floor],
  ["int", Math.trunc],
  ["max", Math.max],
  ["min", Math.min],
  ["round", (...values) => (values.length === 1 ? round(...values) : Number.NaN)],
]);

/** From the loosest binding to the tightest. */
const OPERATORS = [
  new Map<string, Operation>([
    ["+", (a, b) => a + b],
    ["-", (a, b) => a - b],
  ]),
  new Map<string, Operation>([
    ["*", (a, b) => a * b],
    ["/", (a, b) => a / b],
    ["//", (a, b) => Math.floor(a / b)],
    ["%", (a, b) => a - b * Math.floor(a / b)],
  ]),
];
const MAX_TOKENS = 200;

/** Undefined if the expression has anything else in it, or a name has no known value. */
export function calculate(expression: string, valueOf: (name: string) => unknown): number | undefined {
  const tokens: string[] = expression.match(/\d*\.?\d+|\w+|\/\/|\S/g) ?? [];
  const take = (token: string) => tokens[0] === token && tokens.shift() !== undefined;

  function operand(): number {
    if (take("-")) return -operand();
    if (tokens[0] === "(") return applied((value, ...more) => (more.length ? Number.NaN : value));
    const token = tokens.shift() ?? "";
    const called = FUNCTIONS.get(token);
    if (called) return applied(called);
    return Number(/^[\d.]/.test(token) ? token : valueOf(token));
  }

  function applied(operation: Operation): number {
    if (!take("(")) return Number.NaN;
    const values = [chain(0)];
    while (take(",")) values.push(chain(0));
    return take(")") ? operation(...values) : Number.NaN;
  }

  function chain(level: number): number {
    const operators = OPERATORS[level];
    if (!operators) return operand();
    let value = chain(level + 1);
    for (let operation; (operation = operators.get(tokens[0] ?? "")); ) {
      tokens.shift();
      value = operation(value, chain(level + 1));
    }
    return value;
  }

  const value = tokens.length <= MAX_TOKENS ? chain(0) : Number.NaN;
  return tokens.length === 0 && Number.isFinite(value) ? value : undefined;
}

// The rows under the lanes: lines that have no bars to drag, then an example clip or the clashing lines.
import type { Line, View } from "../protocol";
import { extent, hueClass } from "./geometry";
import { Padlock } from "./Shape";
import { timeSpan } from "./words";

interface Props {
  view: View;
  onLine(line: Line): void;
}

function LineRow({ line, onLine }: { line: Line } & Pick<Props, "onLine">) {
  return (
    <button type="button" class="tsg-row tsg-line-row" title={line.english} onClick={() => onLine(line)}>
      <span class="tsg-head">
        {line.clash ? <b class="tsg-clash-mark">!</b> : <Padlock />} line {line.line}
      </span>
      <span>{line.english}</span>
    </button>
  );
}

function Example({ view }: Pick<Props, "view">) {
  return (
    <section class="tsg-example">
      <h4>One clip that meets the spec</h4>
      {view.lanes.map(
        ({ name, sentence }, lane) =>
          !sentence && (
            <div key={name} class={`tsg-row ${hueClass(lane, name)}`}>
              <span class="tsg-head" title={name}>
                {name}
              </span>
              <div class="tsg-scale">
                {view.example?.[lane]?.map((run) => (
                  <i
                    key={run.first}
                    title={`${name}: ${timeSpan(run, view.clip)}`}
                    style={extent(run, view.clip)}
                  />
                ))}
              </div>
            </div>
          ),
      )}
    </section>
  );
}

export function Outcome({ view, onLine }: Props) {
  const rows = (lines: Line[]) =>
    lines.map((line) => <LineRow key={line.line} line={line} onLine={onLine} />);
  const clashing = view.lines.filter((line) => line.clash);
  return (
    <>
      {rows(view.lines.filter((line) => line.locked && !line.clash))}
      {view.example && view.lanes.some((lane) => !lane.sentence) && <Example view={view} />}
      {clashing.length > 0 && (
        <section class="tsg-clashes">
          <h4>No clip can meet {clashing.length > 1 ? "these lines together" : "this line"}</h4>
          {rows(clashing)}
        </section>
      )}
    </>
  );
}

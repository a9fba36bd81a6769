import type { ComponentChildren } from "preact";
import type { Bar, Clip } from "../protocol";
import { extent, lastFrame, stretch } from "./geometry";
import { barName, branchName, type Style, secondsSpan, timeSpan } from "./words";

export function Padlock() {
  return (
    <svg class="tsg-icon" viewBox="0 0 12 12" role="img" aria-label="read-only">
      <path d="M4 5.5V4a2 2 0 0 1 4 0v1.5" fill="none" stroke="currentColor" stroke-width="1.3" />
      <rect x="2.5" y="5.5" width="7" height="5" rx="1" fill="currentColor" />
    </svg>
  );
}

export function Bin() {
  return (
    <svg class="tsg-icon" viewBox="0 0 12 12" aria-hidden="true">
      <path d="M2 3h8M4.5 3V1.5h3V3M3 3l.5 7.5h5L9 3" fill="none" stroke="currentColor" stroke-width="1.1" />
    </svg>
  );
}

/** A small picture of a kind of bar, for menus and the legend. */
export function Swatch({ kind, present }: Style) {
  return (
    <span class="tsg-swatch">
      <span class="tsg-shape" data-kind={kind} data-present={`${present}`}>
        {kind === "hold" && <span class="tsg-run" style={{ width: "45%" }} />}
      </span>
    </span>
  );
}

interface Props {
  bar: Bar;
  clip: Clip;
}

function Label({ bar, clip }: Props) {
  return (
    <span class="tsg-label">
      {bar.clash && <b class="tsg-clash-mark">!</b>}
      {bar.locked && <Padlock />}
      {bar.branch !== null && <b class="tsg-branch">{branchName(bar.branch)}</b>}
      <span>{barName(bar)}</span>
      <span class="tsg-time" hidden={!!bar.label}>
        {bar.first === bar.last && "at "}
        {timeSpan(bar, clip)}
      </span>
    </span>
  );
}

/** Before and after a change the concept is pinned too, so it is drawn across all that it reaches. */
function Change({ bar, clip, children }: Props & { children: ComponentChildren }) {
  const reach = bar.reach ?? { first: 0, last: lastFrame(clip) };
  const sides = [
    { first: reach.first, last: bar.first, present: !bar.present },
    { first: bar.last, last: reach.last, present: bar.present },
  ];
  // The second change of a line leaves the stretch between them to the first.
  const follows = reach.first > 0;
  const labelled = !follows && bar.first > reach.last - bar.last ? 0 : 1;
  return (
    <>
      {sides.map((side, index) => (
        <span
          key={index}
          class="tsg-shape tsg-side"
          data-kind="throughout"
          data-present={`${side.present}`}
          hidden={follows && index === 0}
          style={extent(side, clip)}
        >
          {index === labelled && <Label bar={bar} clip={clip} />}
        </span>
      ))}
      <span class="tsg-window" style={extent(bar, clip)}>
        <span class="tsg-shape" data-kind="change" data-present={`${bar.present}`} />
        {children}
      </span>
    </>
  );
}

/** What a bar looks like. Its children are laid over the frames that its bounds enclose. */
export function Shape({
  bar,
  clip,
  words,
  children,
}: Props & { words?: string; children?: ComponentChildren }) {
  if (bar.block) {
    return (
      <span class="tsg-window" style={stretch(bar.block, clip)}>
        <span class="tsg-shape" data-kind="sentence">
          <span class="tsg-words">
            {bar.clash && <b class="tsg-clash-mark">!</b>}
            <b class="tsg-time">{secondsSpan(bar.block)}</b> {words}
          </span>
        </span>
        {children}
      </span>
    );
  }
  if (bar.kind === "change") {
    return (
      <Change bar={bar} clip={clip}>
        {children}
      </Change>
    );
  }
  const run = Math.min(1, (bar.run - 1) / Math.max(1, bar.last - bar.first));
  return (
    <>
      {bar.only && (
        <span class="tsg-shape tsg-outside" data-kind="throughout" data-present={`${!bar.present}`} />
      )}
      <span class="tsg-window" style={extent(bar, clip)}>
        <span
          class="tsg-shape"
          data-kind={bar.kind}
          data-present={`${bar.present}`}
          data-branch={bar.branch ?? undefined}
        >
          {bar.kind === "hold" && <span class="tsg-run" style={{ width: `${100 * run}%` }} />}
          <Label bar={bar} clip={clip} />
        </span>
        {children}
      </span>
    </>
  );
}

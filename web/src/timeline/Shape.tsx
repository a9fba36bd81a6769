import type { ComponentChildren } from "preact";
import type { Bar, Clip } from "../protocol";
import { extent, lastFrame } from "./geometry";
import { branchName, type Style, styleName, timeSpan } from "./words";

export function Padlock() {
  return (
    <svg class="tsg-icon" viewBox="0 0 12 12" role="img" aria-label="read-only">
      <path d="M4 5.5V4a2 2 0 0 1 4 0v1.5" fill="none" stroke="currentColor" stroke-width="1.3" />
      <rect x="2.5" y="5.5" width="7" height="5" rx="1" fill="currentColor" />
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
      <span>{styleName(bar)}</span>
      <span class="tsg-time">
        {bar.first === bar.last && "at "}
        {timeSpan(bar, clip)}
      </span>
    </span>
  );
}

/** Before and after a change the concept is pinned too, so it is drawn across the whole lane. */
function Change({ bar, clip, children }: Props & { children: ComponentChildren }) {
  const sides = [
    { first: 0, last: bar.first, present: !bar.present },
    { first: bar.last, last: lastFrame(clip), present: bar.present },
  ];
  const labelled = bar.first > lastFrame(clip) - bar.last ? 0 : 1;
  return (
    <>
      {sides.map((side, index) => (
        <span
          key={index}
          class="tsg-shape tsg-side"
          data-kind="throughout"
          data-present={`${side.present}`}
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
export function Shape({ bar, clip, children }: Props & { children?: ComponentChildren }) {
  if (bar.kind === "change") {
    return (
      <Change bar={bar} clip={clip}>
        {children}
      </Change>
    );
  }
  const run = Math.min(1, (bar.run - 1) / Math.max(1, bar.last - bar.first));
  return (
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
  );
}

import { render } from "preact";
import { clamp } from "../timeline/geometry";
import { linesFailingAt, pictureOf, timeOf } from "./frames";
import type { CheckedClip } from "./protocol";

const STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };

/** Shows a frame over the whole page, with what was seen in it. The arrow keys go through the clip. */
export function enlarge(clip: CheckedClip, first: number): void {
  const dialog = Object.assign(document.createElement("dialog"), { className: "tsg tsg-enlarged" });
  let frame = first;

  function step(by: number): void {
    frame = clamp(frame + by, 0, clip.times.length - 1);
    const labels = Object.entries(clip.labels).map(([name, row]) => `${name}: ${row[frame]}`);
    render(
      <div>
        <header>
          <button type="button" aria-label="Earlier frame" onClick={() => step(-1)}>
            ←
          </button>
          <button type="button" aria-label="Later frame" onClick={() => step(1)}>
            →
          </button>
          <b>
            {timeOf(clip, frame)}, frame {clip.frames[frame]}
          </b>
          <span class="tsg-spacer">{labels.join(" · ")}</span>
          <button type="button" onClick={() => dialog.close()}>
            Close
          </button>
        </header>
        <img src={pictureOf(clip, frame)} alt={`The frame at ${timeOf(clip, frame)}`} />
        <footer>
          {linesFailingAt(clip, frame).map(({ line, source }) => (
            <p key={line}>
              ✕ Line {line} fails here: {source}
            </p>
          ))}
        </footer>
      </div>,
      dialog,
    );
  }

  dialog.onkeydown = (event) => {
    event.stopPropagation();
    step(STEPS[event.key] ?? 0);
  };
  dialog.onclick = ({ target }) => target === dialog && dialog.close();
  dialog.onclose = () => dialog.remove();
  step(0);
  document.body.appendChild(dialog).showModal();
}

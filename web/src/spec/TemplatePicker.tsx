import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Template } from "../protocol";
import { hueClass } from "../timeline/geometry";
import { Shape } from "../timeline/Shape";
import { Overlay } from "./Overlay";
import type { Session } from "./session";

const WEAK = "In the paper, steering met this template in fewer than one clip in five.";

function Thumbnail({ view }: Template) {
  return (
    <span class="tsg-thumbnail">
      {view.lanes.map(({ name }, lane) => (
        <span key={name} class={hueClass(lane)}>
          {view.bars
            .filter((bar) => bar.lane === lane)
            .map((bar) => (
              <Shape key={bar.id} bar={bar} clip={view.clip} />
            ))}
        </span>
      ))}
    </span>
  );
}

interface Props {
  session: Session;
  /** The id of the list of the prompt's words. */
  wordList: string;
  onClose(): void;
}

function Roles({ template, session, wordList, onClose }: Props & { template: Template }) {
  const form = useRef<HTMLFormElement>(null);
  const concepts = session.view?.lanes.filter((lane) => !lane.sentence && !lane.missing) ?? [];
  const [names, setNames] = useState(() => template.roles.map((_, role) => concepts[role]?.name ?? ""));
  const complete = names.every((name) => name.trim());
  const focusOnRole = () => {
    const fields = [...(form.current?.querySelectorAll("input") ?? [])];
    (fields.find((field) => !field.value.trim()) ?? fields[0])?.focus({ preventScroll: true });
  };
  useLayoutEffect(focusOnRole, []);

  async function insert(replace: boolean) {
    if (!complete) return focusOnRole();
    const gesture = { action: "template", template: template.id, names, replace } as const;
    if ((await session.perform(() => gesture)) !== undefined) onClose();
  }
  return (
    <form
      ref={form}
      class="tsg-roles"
      onSubmit={(event) => {
        event.preventDefault();
        insert(false);
      }}
    >
      {template.weak && <p>{WEAK} Expect to try several seeds.</p>}
      {template.roles.map((role, index) => (
        <label key={role} class={hueClass(index)}>
          <span>{role}</span>
          <input
            type="text"
            placeholder="words in your prompt"
            autocomplete="off"
            list={wordList}
            value={names[index]}
            onInput={({ currentTarget: { value } }) => setNames((old) => old.with(index, value))}
          />
        </label>
      ))}
      <span class="tsg-buttons">
        <button type="button" aria-disabled={!complete} onClick={() => insert(true)}>
          Replace the spec
        </button>
        <button type="submit" class="tsg-primary" title="Lines that clash with it become comments">
          Add
        </button>
      </span>
    </form>
  );
}

export function TemplatePicker(props: Props) {
  const [chosen, choose] = useState<Template>();
  return (
    <Overlay
      label="Templates"
      listClass="tsg-cards"
      list={({ templates }) =>
        templates.map((template) => (
          <button
            key={template.id}
            type="button"
            aria-pressed={template === chosen}
            onClick={() => choose(template)}
          >
            <Thumbnail {...template} />
            <span>{template.title}</span>
            {template.weak && <em title={WEAK}>weak in the paper</em>}
          </button>
        ))
      }
    >
      {chosen && <Roles key={chosen.id} template={chosen} {...props} />}
    </Overlay>
  );
}

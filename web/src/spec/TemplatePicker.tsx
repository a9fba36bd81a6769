import { useEffect, useState } from "preact/hooks";
import type { Template } from "../protocol";
import { fetchVocabulary } from "../server";
import { hueClass } from "../timeline/geometry";
import { Shape } from "../timeline/Shape";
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
  onClose(): void;
}

function Roles({ template, session, onClose }: Props & { template: Template }) {
  const [names, setNames] = useState(() =>
    template.roles.map((_, role) => session.view?.lanes[role]?.name ?? ""),
  );
  const complete = names.every((name) => name.trim());
  async function insert(replace: boolean) {
    const gesture = { action: "template", template: template.id, names, replace } as const;
    if ((await session.perform(() => gesture)) !== undefined) onClose();
  }
  return (
    <div class="tsg-roles">
      {template.weak && <p>{WEAK} Expect to try several seeds.</p>}
      {template.roles.map((role, index) => (
        <label key={role} class={hueClass(index)}>
          <span>{role}</span>
          <input
            type="text"
            placeholder="words in your prompt"
            value={names[index]}
            onInput={({ currentTarget: { value } }) => setNames((old) => old.with(index, value))}
          />
        </label>
      ))}
      <span class="tsg-buttons">
        <button type="button" disabled={!complete} onClick={() => insert(true)}>
          Replace the spec
        </button>
        <button type="button" class="tsg-primary" disabled={!complete} onClick={() => insert(false)}>
          Add
        </button>
      </span>
    </div>
  );
}

export function TemplatePicker({ session, onClose }: Props) {
  const [templates, setTemplates] = useState<Template[] | "failed">([]);
  const [chosen, choose] = useState<Template>();
  useEffect(() => {
    fetchVocabulary().then(
      (vocabulary) => setTemplates(vocabulary.templates),
      () => setTemplates("failed"),
    );
  }, []);

  return (
    <section
      class="tsg-picker"
      aria-label="Templates"
      onKeyDown={(event) => event.key === "Escape" && onClose()}
    >
      <div class="tsg-cards">
        {templates === "failed"
          ? "The server did not answer. Close this and try again."
          : templates.map((template) => (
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
            ))}
      </div>
      {chosen && <Roles key={chosen.id} template={chosen} session={session} onClose={onClose} />}
    </section>
  );
}

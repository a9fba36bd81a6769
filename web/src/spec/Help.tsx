import { Fragment } from "preact";
import { Overlay } from "./Overlay";

/** The language's table of forms. A click adds a form's example to the spec. */
export function Help({ onExample }: { onExample?(line: string): void }) {
  return (
    <Overlay
      label="Ways to say when"
      listClass="tsg-forms"
      list={({ forms }) =>
        forms.map(({ topic, example, meaning }, index) => (
          <Fragment key={example}>
            {topic !== forms[index - 1]?.topic && <h4>{topic}</h4>}
            <button type="button" title={onExample && "Add this line"} onClick={() => onExample?.(example)}>
              <code>{example}</code>
              <span>{meaning}</span>
            </button>
          </Fragment>
        ))
      }
    />
  );
}

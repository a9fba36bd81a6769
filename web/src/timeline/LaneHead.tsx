import type { Lane } from "../protocol";
import { NameField } from "./NameField";
import { Bin } from "./Shape";

interface Props {
  name: string;
  /** Missing for a lane that is not in the text yet. */
  lane?: Lane;
  editable: boolean;
  onRename(name: string): void;
  onDelete(): void;
}

export function LaneHead({ name, lane, editable, onRename, onDelete }: Props) {
  return (
    <div class="tsg-head">
      {lane?.missing && (
        <b class="tsg-missing" role="img" aria-label="Not in the prompt" title="Not in the prompt">
          !
        </b>
      )}
      <NameField
        name={name}
        label={`Rename ${name}`}
        title={lane?.description}
        readOnly={!editable}
        onCommit={onRename}
      />
      {editable && (
        <button
          type="button"
          class="tsg-lane-bin"
          aria-label={`Delete the lane ${name}`}
          title="Delete this lane and its bars"
          onClick={onDelete}
        >
          <Bin />
        </button>
      )}
    </div>
  );
}

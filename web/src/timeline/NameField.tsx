import { useState } from "preact/hooks";

interface Props {
  name: string;
  label: string;
  title?: string;
  placeholder?: string;
  readOnly?: boolean;
  onCommit(name: string): void;
}

/** A concept's name, committed by Enter or by leaving the field. */
export function NameField({ name, label, onCommit, ...attributes }: Props) {
  const [typed, setTyped] = useState<string>();
  function commit(field: HTMLInputElement) {
    const value = field.value.trim();
    // Reset at once: Enter moves the focus on, and leaving the field would commit again.
    field.value = name;
    setTyped(undefined);
    if (value && value !== name) onCommit(value);
  }
  return (
    <input
      type="text"
      class="tsg-name"
      aria-label={label}
      spellcheck={false}
      value={typed ?? name}
      data-typed={typed === undefined ? undefined : ""}
      onInput={(event) => setTyped(event.currentTarget.value)}
      onBlur={(event) => commit(event.currentTarget)}
      onKeyDown={(event) => {
        if (event.key === "Enter" && !event.isComposing) commit(event.currentTarget);
        if (event.key === "Escape") setTyped(undefined);
      }}
      {...attributes}
    />
  );
}

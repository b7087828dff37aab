import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { adjust, usePlace } from "../../state/address";
import { Icon, type IconName } from "./icons";

type Choices = Record<string, string>;

interface ChoiceProps {
  label: string;
  /** Titles by value. */
  choices: Choices;
  value: string;
  onChange: (value: string) => void;
}

export function IconButton(props: { icon: IconName; label: string; onClick: () => void; disabled?: boolean }) {
  return (
    <button
      type="button"
      class="button quiet small"
      title={props.label}
      aria-label={props.label}
      disabled={props.disabled}
      onClick={props.onClick}
    >
      <Icon name={props.icon} />
    </button>
  );
}

export function Segments({ label, choices, value, onChange }: ChoiceProps) {
  return (
    <div class="segments" role="group" aria-label={label}>
      {Object.entries(choices).map(([choice, title]) => (
        <button key={choice} type="button" aria-pressed={choice === value} onClick={() => onChange(choice)}>
          {title}
        </button>
      ))}
    </div>
  );
}

export function Select({ label, choices, value, onChange }: ChoiceProps) {
  return (
    <label class="labelled">
      {label}
      <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        {Object.entries(choices).map(([choice, title]) => (
          <option key={choice} value={choice}>
            {title}
          </option>
        ))}
      </select>
    </label>
  );
}

export function Check({
  label,
  checked,
  onChange,
}: {
  label: string;
  checked: unknown;
  onChange: (checked: boolean) => void;
}) {
  return (
    <label class="row">
      <input type="checkbox" checked={!!checked} onChange={(event) => onChange(event.currentTarget.checked)} />
      {label}
    </label>
  );
}

/** Its text lives in the address under `name`. */
export function Search({ label, name = "search" }: { label: string; name?: string }) {
  const text = usePlace()[name] ?? "";
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={text}
      spellcheck={false}
      onInput={(event) => adjust({ [name]: event.currentTarget.value })}
    />
  );
}

export function Menu({ label, children }: { label: string; children: ComponentChildren }) {
  const details = useRef<HTMLDetailsElement>(null);
  useEffect(() => {
    const close = (event: Event) => {
      const target = event.target as Element;
      if (!details.current?.contains(target) || target.matches("button")) details.current?.removeAttribute("open");
    };
    addEventListener("click", close);
    return () => removeEventListener("click", close);
  }, []);
  const escape = (event: KeyboardEvent) => {
    if (event.key !== "Escape" || !details.current?.open) return;
    event.preventDefault();
    details.current.open = false;
    details.current.querySelector("summary")?.focus();
  };
  return (
    <details class="menu" ref={details} onKeyDown={escape}>
      <summary class="button">
        {label}
        <Icon name="down" />
      </summary>
      <div>{children}</div>
    </details>
  );
}

export function Dialog({
  title,
  onClose,
  children,
}: {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
}) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <h2>{title}</h2>
      <form method="dialog">{children}</form>
    </dialog>
  );
}

export function Copyable({ text, label }: { text: string; label: string }) {
  const code = useRef<HTMLElement>(null);
  const [copied, setCopied] = useState("");
  const copy = async () => {
    // Plain HTTP beyond loopback has no clipboard, and the selection is then what the user copies.
    if (code.current) getSelection()?.selectAllChildren(code.current);
    if (!isSecureContext) return;
    await navigator.clipboard.writeText(text);
    setCopied(text);
  };
  return (
    <div class="copyable">
      <code ref={code}>{text}</code>
      <IconButton icon={copied === text ? "check" : "copy"} label={`Copy ${label}`} onClick={copy} />
    </div>
  );
}

export function Card(props: {
  title: string;
  class?: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}) {
  return (
    <section class={`card ${props.class ?? ""}`} aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        {props.actions}
      </header>
      {props.children}
    </section>
  );
}

/** Terms and their values. One with no value is left out. */
export function Terms({ terms, class: kind }: { terms: Record<string, ComponentChildren>; class: string }) {
  return (
    <dl class={kind}>
      {Object.entries(terms).map(([term, value]) =>
        value ? (
          <div key={term}>
            <dt>{term}</dt>
            <dd>{value}</dd>
          </div>
        ) : null,
      )}
    </dl>
  );
}

/** Each entry is a name and a CSS colour. */
export function Legend({ entries }: { entries: [string, string][] }) {
  return (
    <ul class="legend">
      {entries.map(([name, background]) => (
        <li key={name}>
          <i class="swatch" style={{ background }} />
          <span class="clip">{name}</span>
        </li>
      ))}
    </ul>
  );
}

export function Meter({ label, share }: { label: string; share: number }) {
  const filled = Math.round(Math.min(1, share) * 100);
  return (
    <span class="meter" role="progressbar" aria-label={label} aria-valuenow={filled}>
      <i style={{ width: `${filled}%` }} />
    </span>
  );
}

const PATHS = {
  logo: "M1 11h14v4H1zM3 6h9v4H3zM5 1h4v4H5z",
  right: "M6 4l4 4-4 4",
  down: "M4 6l4 4 4-4",
  up: "M4 10l4-4 4 4",
  close: "M4 4l8 8M12 4l-8 8",
  check: "M3 8.5l3.5 3.5L13 4.5",
  copy: "M5.5 5.5h8v8h-8zM10.5 3V2.5h-8v8H3",
  download: "M8 2v8M4.5 7L8 10.5 11.5 7M3 13.5h10",
  upload: "M8 10.5v-8M4.5 5.5L8 2l3.5 3.5M3 13.5h10",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.5 9h7l.5-9",
  record: "M8 2.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11zM8 7a1 1 0 100 2 1 1 0 000-2z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  play: "M5 3l8 5-8 5z",
  stop: "M4 4h8v8H4z",
  flag: "M4 14V2.5h8.5L10.5 6l2 3H4",
  theme: "M13.5 9.5A5.7 5.7 0 016.5 2.5a5.7 5.7 0 107 7z",
  keys: "M1.5 4h13v8h-13zM5 9.5h6M4.5 6.5h.01M7 6.5h.01M9.2 6.5h.01M11.5 6.5h.01",
  compare: "M3 5h10l-2.5-2.5M13 11H3l2.5 2.5",
  plus: "M8 3.5v9M3.5 8h9",
  minus: "M3.5 8h9",
  info: "M8 1.7a6.3 6.3 0 100 12.6A6.3 6.3 0 008 1.7zM8 7.5V11M8 5.2v.01",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01",
  error: "M8 1.7a6.3 6.3 0 100 12.6A6.3 6.3 0 008 1.7zM6 6l4 4M10 6l-4 4",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

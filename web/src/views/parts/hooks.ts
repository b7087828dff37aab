import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { clamp } from "../../logic/span";

export interface Viewport {
  width: number;
  height: number;
  scrollTop: number;
}

/** An element's inner size and how far it is scrolled, kept current. */
export function useViewport(ref: RefObject<HTMLElement>): Viewport {
  const [viewport, setViewport] = useState({ width: 0, height: 0, scrollTop: 0 });
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return;
    const measure = () =>
      setViewport({ width: element.clientWidth, height: element.clientHeight, scrollTop: element.scrollTop });
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    element.addEventListener("scroll", measure, { passive: true });
    measure();
    return () => {
      observer.disconnect();
      element.removeEventListener("scroll", measure);
    };
  }, [ref]);
  return viewport;
}

/** Follows a value once it has stood still, so that a gesture or typing asks the agent only once. */
export function useSettled<T extends string | number | undefined>(value: T, milliseconds = 100): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds);
    return () => clearTimeout(timer);
  }, [value, milliseconds]);
  return settled;
}

/** The first or last value that was defined while `key` has been the same. */
export function useKept<T>(key: string, value: T | undefined, which: "first" | "last" = "last"): T | undefined {
  const kept = useRef({ key, value });
  const replaces = which === "last" ? value !== undefined : kept.current.value === undefined;
  if (replaces || kept.current.key !== key) kept.current = { key, value };
  return kept.current.value;
}

/** Where a pointer is within the element that hears of it, each way from 0 to 1. */
export function pointerAt(event: MouseEvent): { x: number; y: number } {
  const { left, top, width, height } = (event.currentTarget as HTMLElement).getBoundingClientRect();
  return { x: clamp((event.clientX - left) / width, 0, 1), y: clamp((event.clientY - top) / height, 0, 1) };
}

export const hasModifier = (event: KeyboardEvent) => event.ctrlKey || event.metaKey || event.altKey;

/** Keys that work anywhere on the page but in a field or a dialog. */
export function useKeys(actions: Partial<Record<string, () => void>>): void {
  useLayoutEffect(() => {
    const press = (event: KeyboardEvent) => {
      const action = actions[event.key];
      const typing = (event.target as Element).closest("input:not([type=checkbox], [type=radio]), select, dialog");
      if (!action || typing || event.defaultPrevented || hasModifier(event)) return;
      event.preventDefault();
      action();
    };
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  });
}

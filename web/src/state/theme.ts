// Follows the system's light or dark setting until the user picks the other.
import { Atom } from "./atom";

const KEY = "hotline-theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = () => (systemIsDark.matches ? "dark" : "light");

export const theme = new Atom("");

function apply(): void {
  theme.value = document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? systemTheme();
}

export function followTheme(): void {
  systemIsDark.addEventListener("change", apply);
  apply();
}

export function toggleTheme(): void {
  const next = theme.value === "dark" ? "light" : "dark";
  if (next === systemTheme()) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, next);
  apply();
}

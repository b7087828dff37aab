// `hotline export --format html` puts replies into the page, and the viewer then runs without an agent.
import { answer, type Export } from "../logic/export";

const text = document.getElementById("hotline-data")?.textContent;

export const exported = text ? (JSON.parse(text) as Export) : undefined;

export function exportedReply(data: Export, path: string): object | undefined {
  const { pathname, searchParams } = new URL(path, "file:///");
  return answer(data, pathname.split("/")[3] ?? "", Object.fromEntries(searchParams));
}

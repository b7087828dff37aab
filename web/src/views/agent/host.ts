import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Host } from "../../logic/agent";

/** The agent's machine, and what this token may do there, once that is loaded. */
export const HostContext = createContext<Host | undefined>(undefined);
export const useHost = () => useContext(HostContext);

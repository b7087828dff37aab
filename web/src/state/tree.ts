// Which nodes of a tree are open, and the branches that had to be asked for to show them.
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Changes } from "../logic/place";
import type { Tree, TreeNode } from "../logic/replies";
import { childrenByPath, closed, flatten, heaviestPath, isOpenIn, opened, type Line } from "../logic/tree";
import { adjust, usePlace } from "./address";
import { useReplies, viewPath } from "./replies";

/** Opening a node also opens the chain below it that nearly all its time goes through. */
const CHAIN_SHARE = 0.95;
export const HOT_PATH_SHARE = 0.4;
const FIRST_CHILDREN = 500;
/** A branch comes with the heavy chains below it, which saves a round trip for each of their levels. */
const CHAINS = { depth: 64, "min-share": 0.2 };
const NONE_OPEN = "-";

export interface TreeSource {
  view: string;
  query: Changes;
  /** The nodes at the top, each before those of its children that came with it. */
  top: TreeNode[];
  /** The top nodes are groups, such as threads. A group's id is the value of this filter, which gives its tree. */
  groupFilter?: string;
  /** Where the address keeps the open nodes. */
  name: string;
  /** Until the user opens or closes a node, the hot path is open. */
  startsOpen?: boolean;
  relation?: TreeNode["relation"];
}

const setOpen = (name: string, paths: string[]) => adjust({ [name]: paths.filter(Boolean).join(" ") || NONE_OPEN });

export function branchQuery(path: string, groupFilter: string | undefined): Changes {
  const [group = "", ...below] = path.split(",");
  return groupFilter ? { [groupFilter]: decodeURIComponent(group), path: below.join(",") } : { path };
}

export function useTree({ view, query, top, groupFilter, name, startsOpen, relation }: TreeSource) {
  const openText = usePlace()[name];
  const [wanted, setWanted] = useState(new Set<string>());
  const [unlimited, setUnlimited] = useState(new Set<string>());
  const [following, setFollowing] = useState<{ line: Line<TreeNode>; share: number }>();
  const request = (path: string) => {
    const limit = unlimited.has(path) ? 0 : FIRST_CHILDREN;
    return viewPath(view, { ...query, ...branchQuery(path, groupFilter), ...CHAINS, limit });
  };
  const branches = useReplies<Tree>(viewPath(view, query), new Map([...wanted].map((path) => [path, request(path)])));

  const children = useMemo(() => {
    const below = [...branches].map(
      ([path, { rows }]) => [path, rows.filter((node) => node.relation === relation)] as const,
    );
    return childrenByPath(new Map([["", top], ...below]));
  }, [top, branches, relation]);
  const open = useMemo(() => {
    if (openText) return openText === NONE_OPEN ? [] : openText.split(" ");
    return startsOpen ? [heaviestPath(children, "", 0, HOT_PATH_SHARE)] : [];
  }, [openText, startsOpen, children]);
  const lines = useMemo(() => {
    const whole = [...branches].filter(([, { rows }]) => rows.filter((node) => !node.depth).length !== FIRST_CHILDREN);
    return flatten(children, (path) => isOpenIn(open, path), new Map(whole));
  }, [children, open, branches]);

  useLayoutEffect(() => {
    const needed = lines.filter(
      ({ path, open: isOpen, node }) =>
        isOpen && node.more && (wanted.has(path) || branches.has(path) || !children.has(path)),
    );
    if (needed.length !== wanted.size || needed.some(({ path }) => !wanted.has(path)))
      setWanted(new Set(needed.map(({ path }) => path)));
  }, [lines, wanted, branches, children]);

  // The chain below a node is known only as its branches come in.
  useLayoutEffect(() => {
    if (!following) return;
    const end = heaviestPath(children, following.line.path, following.line.node.total, following.share);
    if (!isOpenIn(open, end)) setOpen(name, opened(open, end));
    else if (children.has(end) || !lines.find(({ path }) => path === end)?.node.more) setFollowing(undefined);
  }, [following, children, open, lines, name]);

  return {
    lines,
    expand: (line: Line<TreeNode>, share = CHAIN_SHARE) => {
      setOpen(name, opened(open, line.path));
      if (line.node.more) setWanted(new Set(wanted).add(line.path));
      setFollowing({ line, share });
    },
    collapse: (line: Line<TreeNode>) => {
      setFollowing(undefined);
      setOpen(name, closed(open, line.path));
    },
    /** Asks for the children that have been left out so far. */
    complete: ({ path }: Line<TreeNode>) => {
      if (branches.has(path)) setUnlimited(new Set(unlimited).add(path));
      setWanted(new Set(wanted).add(path));
    },
  };
}

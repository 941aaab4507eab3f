import { spend } from '../text/budget.js';

/** Pods that each need a node to themselves, out of the nodes that they may use. */
export interface Group<N> {
  readonly pods: number;
  readonly nodes: readonly N[];
}

/**
 * How many pods of the last group find no node once the earlier groups have as many as they can get. Earlier pods
 * may move to other nodes of their own to make room, but never lose their place. This is a maximum bipartite
 * matching by augmenting paths, with a group's pods moved together.
 */
export function leftOver<N>(groups: readonly Group<N>[]): number {
  const taken = new Map<N, Group<N>>();

  function take(group: Group<N>, wanted: number, visited: Set<Group<N>>): number {
    visited.add(group);
    spend(1);
    let got = 0;
    const others = new Map<Group<N>, N[]>();
    for (const node of group.nodes) {
      if (got === wanted) return got;
      spend(1);
      const owner = taken.get(node);
      if (!owner) {
        taken.set(node, group);
        got++;
      } else if (!visited.has(owner)) {
        const nodes = others.get(owner) ?? [];
        nodes.push(node);
        others.set(owner, nodes);
      }
    }
    for (const [owner, nodes] of others) {
      if (got === wanted || visited.has(owner)) continue;
      const moved = take(owner, Math.min(wanted - got, nodes.length), visited);
      for (const node of nodes.slice(0, moved)) taken.set(node, group);
      got += moved;
    }
    return got;
  }

  let missing = 0;
  for (const group of groups) {
    missing = group.pods;
    for (let got = 1; missing > 0 && got > 0; missing -= got) got = take(group, missing, new Set());
  }
  return missing;
}

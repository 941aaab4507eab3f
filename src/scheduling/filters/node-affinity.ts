/** The scheduler's NodeAffinity and NodeName plugins: `nodeSelector`, required node affinity and `nodeName`. */
import { matchesAny } from '../../kube/nodes.js';
import { PASSES, type NodeFilter, type Rejection } from './filter.js';

const NO_MATCH: readonly Rejection[] = [
  { reason: "node(s) didn't match Pod's node affinity/selector", uncertainty: undefined },
];

export const nodeAffinity: NodeFilter = {
  looksAt: 'node',
  prepare:
    ({ terms }) =>
    (node) =>
      matchesAny(node, terms) ? PASSES : NO_MATCH,
};

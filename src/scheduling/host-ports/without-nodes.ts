import { selectsEdge, type NodeRoles } from '../../kube/node-roles.js';
import { HOSTNAME, NAME } from '../../kube/nodes.js';
import { fixedLabels, pinOf, signatureOf } from '../../kube/placement.js';
import type { Labels } from '../../kube/selector.js';
import { anyIsCertain, firstUncertainty } from '../filters/filter.js';
import type { Blocker, Rival } from './blocker.js';
import type { HostPortState } from './filter.js';
import type { Caveat, Shortfall } from './shortfall.js';

/** The daemons and pinned pods that may reach a node with these labels; without labels, all of them. */
function rivalsWithoutChoice(state: HostPortState, labels: Labels | undefined): Rival[] {
  const found: (readonly Rival[])[] = [];
  state.forEachRivalNear(labels, ({ withoutChoice }) => withoutChoice.forEach(({ members }) => found.push(members)));
  return found.flat();
}

/** With no nodes known, only what the manifests prove: the same node, or daemons with the same placement. */
export function shortfallWithoutNodes(state: HostPortState, roles: NodeRoles): Shortfall | undefined {
  const { placement, podSet } = state.pods;
  const { mode, replicas } = podSet;
  const pin = pinOf(placement);
  if (placement.terms.length === 0 || (pin === undefined && mode !== 'daemon')) return undefined;
  const labels = fixedLabels(placement);
  if (pin !== undefined) labels.set(NAME, pin).set(HOSTNAME, pin);

  const found = new Set<Blocker>();
  let allEdge = selectsEdge(placement.terms, roles);
  if (pin === undefined || !state.hasOwnPodOn(pin)) {
    for (const holder of pin === undefined ? [] : state.holdersOn(pin)) found.add(holder);
    for (const rival of rivalsWithoutChoice(state, pin === undefined ? undefined : labels)) {
      const theirs = rival.eligibility.placement;
      const bothDaemons = mode === 'daemon' && rival.podSet.mode === 'daemon';
      const samePin = pin !== undefined && pinOf(theirs) === pin;
      if (!samePin && !(bothDaemons && signatureOf(theirs) === signatureOf(placement))) continue;
      found.add(rival);
      allEdge ||= selectsEdge(theirs.terms, roles);
    }
  }
  const missing = found.size > 0 ? replicas : replicas - 1;
  if (missing === 0) return undefined;

  let caveat: Caveat | undefined;
  if (!anyIsCertain(found) && replicas === 1) caveat = firstUncertainty(found);
  else if (!allEdge) caveat = 'not-edge';
  else if (!anyIsCertain(found) && mode !== 'service' && !placement.bypassesScheduler) caveat = 'takes-turns';

  const eligible = pin === undefined ? undefined : [{ name: pin }];
  const blockers = new Map(Array.from(found, (blocker) => [blocker, eligible ?? []]));
  return { missing, eligible, possible: [], allEdge, blockers, isPartial: false, caveat };
}

import { selectsEdge, type NodeRoles } from '../../kube/node-roles.js';
import { HOSTNAME, NAME } from '../../kube/nodes.js';
import { fixedLabels, pinOf, signatureOf, type Placement } from '../../kube/placement.js';
import type { Contest } from './contest.js';
import { doubtAmong, isFirm, type Obstacle } from './obstacle.js';
import type { Caveat, Shortfall } from './shortfall.js';

/** With no nodes known, only what the manifests prove: the same node, or daemons with the same placement. */
export function provenShortfall(contest: Contest, placement: Placement, roles: NodeRoles): Shortfall | undefined {
  const { claims, mode, replicas } = contest.podSet;
  const pin = pinOf(placement);
  if (placement.terms.length === 0 || (pin === undefined && mode !== 'daemon')) return undefined;
  const labels = fixedLabels(placement);
  if (pin !== undefined) labels.set(NAME, pin).set(HOSTNAME, pin);

  const found = new Set<Obstacle>();
  let allEdge = selectsEdge(placement.terms, roles);
  if (pin === undefined || !contest.hasOwnPodOn(pin)) {
    for (const holder of pin === undefined ? [] : contest.holdersOn(pin)) found.add(holder);
    for (const claim of claims) {
      contest.rivalsNear({ labels }, claim, (rival) => {
        const bothDaemons = mode === 'daemon' && rival.podSet.mode === 'daemon';
        const samePin = pin !== undefined && pinOf(rival.placement) === pin;
        if (!samePin && !(bothDaemons && signatureOf(rival.placement) === signatureOf(placement))) return;
        found.add(rival);
        allEdge ||= selectsEdge(rival.placement.terms, roles);
      });
    }
  }
  const missing = found.size > 0 ? replicas : replicas - 1;
  if (missing === 0) return undefined;

  let caveat: Caveat | undefined;
  if (!isFirm(found) && replicas === 1) caveat = doubtAmong(found);
  else if (!allEdge) caveat = 'not-edge';
  else if (!isFirm(found) && mode !== 'service' && !placement.bypassesScheduler) caveat = 'takes-turns';

  const eligible = pin === undefined ? undefined : [{ name: pin }];
  const obstacles = new Map(Array.from(found, (obstacle) => [obstacle, eligible ?? []]));
  return { missing, eligible, offline: [], allEdge, obstacles, isPartial: false, caveat };
}

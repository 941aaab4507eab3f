/** The smallest change that gives the pods a place, with real values. */
import type { Finding } from '../../src/engine/policy.js';
import type { ClusterNode } from '../../src/kube/nodes.js';
import { amountOf, writtenRequests } from '../../src/kube/requests.js';
import { REQUIRED_ANTI_AFFINITY } from '../../src/kube/topology.js';
import type { PodSet } from '../../src/kube/workloads/pod-set.js';
import { exhausted } from '../../src/scheduling/filters/node-resources.js';
import { taintsToTolerate } from '../../src/scheduling/filters/taints.js';
import type { Fleet } from '../../src/scheduling/fleet.js';
import type { JudgedPods } from '../../src/scheduling/judged.js';
import type { Limit } from '../../src/scheduling/room.js';
import type { Shortage } from '../../src/scheduling/shortage.js';
import type { Path } from '../../src/text/source.js';
import { asFields, asList } from '../../src/text/value.js';
import { listAll, plural } from '../../src/text/words.js';
import { describeNodes } from '../pod-sets.js';
import { lowerRequests } from './largest-request.js';
import { nearestKey, selectorFix } from './nearest-label.js';

/** The field, from the pod spec, and what to do. */
type Advice = readonly [field: Path, fix: string];

const SPREAD = ['topologySpreadConstraints'];

/** The resources of the pod as a whole if they name this one, and else of the container that asks for most of it. */
function resourcesField({ spec }: PodSet, name: string): Path {
  if (writtenRequests(spec.resources).has(name)) return ['resources'];
  const asked = ['containers', 'initContainers'].flatMap((list) =>
    asList(spec[list]).map((container, index) => ({
      field: [list, index, 'resources'],
      amount: amountOf(name, writtenRequests(asFields(container).resources).get(name) ?? '') ?? 0,
    })),
  );
  return asked.sort((a, b) => b.amount - a.amount)[0]?.field ?? [];
}

function forSpread({ rule, domains, empty }: Extract<Limit, { by: 'spread' }>): string {
  const { topologyKey, minDomains, honoursTaints } = rule;
  const soften = 'set whenUnsatisfiable to ScheduleAnyway';
  if (domains < minDomains) return `lower minDomains from ${minDomains} to ${domains}, or ${soften}`;
  if (empty === 0) return `raise maxSkew above ${rule.maxSkew}, or ${soften}`;
  const leaveOut = `select only nodes that can take the pod${honoursTaints ? '' : ' (for tainted ones, set nodeTaintsPolicy to Honor)'}`;
  return `${leaveOut}, since no pod can go to ${empty} of the ${domains} values of ${topologyKey}, or ${soften}`;
}

function forLimit(limit: Limit): Advice | undefined {
  if (limit.by === 'requests') return undefined;
  if (limit.by === 'spread') return [SPREAD, forSpread(limit)];
  return [REQUIRED_ANTI_AFFINITY, `make the anti-affinity by ${limit.topologyKey} preferred in place of required`];
}

function forSize({ placement, podSet }: JudgedPods, { usable, unfit, wanted }: Shortage): Advice | undefined {
  const labelled = unfit.filter(({ labels }) => placement.spreadKeys?.every((key) => labels.has(key)) ?? true);
  const nodes = [...usable, ...labelled];
  const lowered = nodes.length < (placement.isDaemon ? wanted : 1) ? [] : lowerRequests(placement, nodes, wanted);
  const changes = lowered.map(({ name, from, to }) => `${name} from ${from} to ${to}`);
  return (
    lowered[0] && [resourcesField(podSet, lowered[0].name), `lower the pod's total request for ${listAll(changes)}`]
  );
}

function forMissingLabel({ placement }: JudgedPods, { unfit }: Shortage): Advice | undefined {
  for (const key of placement.spreadKeys ?? []) {
    const lacking = unfit.filter(({ labels }) => !labels.has(key));
    if (lacking.length === 0) continue;
    const other = nearestKey(key, lacking);
    const instead = other === undefined ? '' : `, or spread by a label that exists, such as ${other}`;
    return [SPREAD, `give ${describeNodes(lacking)} the label ${key}${instead}`];
  }
  return undefined;
}

/** The tolerations for the node that needs the fewest, among those that are otherwise nearest to taking the pod. */
function forTaints({ placement, eligibility }: JudgedPods, nodes: readonly ClusterNode[]): Advice | undefined {
  if (placement.isDaemon) return undefined;
  const [best] = nodes
    .flatMap((node) => {
      const taints = taintsToTolerate(node, placement);
      return taints.length > 0 ? { node, taints, others: eligibility.rejectionsOf(node).length - taints.length } : [];
    })
    .sort((a, b) => a.others - b.others || a.taints.length - b.taints.length || (a.node.name < b.node.name ? -1 : 1));
  if (!best) return undefined;
  const tolerations = best.taints.map(
    ({ key, value, effect }) =>
      `{key: ${key}, ${value === '' ? 'operator: Exists' : `value: "${value}"`}, effect: ${effect}}`,
  );
  return [['tolerations'], `tolerate ${listAll(tolerations)} to use node ${best.node.name}`];
}

function forMissingResource({ placement, podSet }: JudgedPods, { unfit: [node] }: Shortage): Advice {
  const names = node ? exhausted(node, placement.requests, 1).map(({ name }) => name) : [];
  if (names[0] === undefined) return [[], 'add nodes'];
  const instead = placement.isDaemon ? 'select only the nodes that have it' : 'add a node that has it';
  return [resourcesField(podSet, names[0]), `drop the request for ${listAll(names)}, or ${instead}`];
}

export function fixFor(pods: JudgedPods, shortage: Shortage, fleet: Fleet): Pick<Finding, 'path' | 'fix'> {
  const { placement, podSet } = pods;
  const { room, awaited } = shortage;
  if (awaited.length > 0) return { path: podSet.specPath, fix: `uncordon or bring back ${describeNodes(awaited)}` };
  const matching = fleet.select(placement.terms);
  if (matching.length === 0) return selectorFix(pods, fleet);
  const [field, fix] =
    forLimit(room.limit) ??
    forSize(pods, shortage) ??
    forMissingLabel(pods, shortage) ??
    forTaints(pods, matching) ??
    forMissingResource(pods, shortage);
  const fewer = room.pods > 0 && !placement.isDaemon ? `run ${plural(room.pods, 'pod')}, or ` : '';
  return { path: [...podSet.specPath, ...field], fix: fewer + fix };
}

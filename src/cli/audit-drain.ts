/** `policies audit --without-node`: what a drain would do to the node's pods, as a report. */
import type { Verdict } from '../engine/evaluate.js';
import { DEFAULT_SETTINGS } from '../engine/settings.js';
import type { Workload } from '../kube/workloads/workload.js';
import { DRAIN_RULE, drainRuling } from '../report/drain.js';
import { buildReport, type Judged, type Report } from '../report/report.js';
import { Drain, type Displaced, type Fate } from '../scheduling/drain.js';
import { configOf, type Config } from '../settings/config.js';
import { remember } from '../text/memo.js';
import { readStored, requireFleet, requireNode, type StoredFlags } from './read-stored.js';

type ByFate = Map<Fate, [Displaced, ...Displaced[]]>;

export async function auditDrain(
  nodeName: string,
  flags: StoredFlags & { readonly namespace?: string },
  { settings: { nodeRoles } }: Config,
): Promise<Report> {
  // The question is about the cluster, so the policies' modes and exemptions have no say in the answer.
  const config = configOf([DRAIN_RULE], DEFAULT_SETTINGS);
  const drain = new Drain(nodeName);
  const { cluster, skipped, isTrimmed } = await readStored(flags, config, (resource) => drain.see(resource));
  const fleet = requireFleet(cluster);
  const node = requireNode(fleet, nodeName);

  // Each workload with a pod on the node counts as checked. Its pods that fare alike make one finding.
  const byWorkload = new Map<Workload, ByFate>(drain.evicted.map(({ top }) => [top, new Map()]));
  for (const each of drain.displaced(node, fleet, cluster)) {
    const byFate = remember(byWorkload, each.workload, (): ByFate => new Map());
    byFate.set(each.fate, [each, ...(byFate.get(each.fate) ?? [])]);
  }
  const judged = [...byWorkload]
    .filter(([{ namespace }]) => (flags.namespace ?? namespace) === namespace)
    .map(([{ object }, byFate]): Judged => {
      const findings = Array.from(byFate.values(), (alike) => drainRuling(alike, { node, fleet, nodeRoles }));
      const allowed = findings.every(({ severity }) => severity !== 'deny');
      const verdict: Verdict = { allowed, findings, audited: [], exempted: [], errors: [] };
      return { object, verdict, placeOf: () => ({ object }) };
    });

  const reason = 'a snapshot has only the pods with host ports, so other workloads count only if confined to this node';
  const unseen = isTrimmed ? [{ file: flags.state ?? '', reason }] : [];
  const totals = { checked: judged.length, skipped: [...skipped, ...unseen], errors: [] };
  return buildReport([{ judged }], totals, config, new Date());
}

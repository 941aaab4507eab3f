import { evaluate, type Environment } from '../../engine/evaluate.js';
import { kindsJudged } from '../../engine/subjects.js';
import { loadConfig } from '../../settings/config.js';
import { stateOf } from '../../sources/state.js';
import { Cluster } from '../../state/cluster.js';
import { idsOf, NODE } from '../../kube/kinds.js';
import { identityOf, type KubeObject } from '../../kube/object.js';
import { readRunkConfigs } from '../../subjects/runk-agent/config.js';
import { authorshipOf } from '../../kube/workloads/workload.js';
import { isCarrier } from '../../subjects/node-settings/index.js';
import type { ClusterFlags } from '../../live/kubeconfig.js';
import { withValue } from '../../text/value.js';
import { readCluster } from '../read-cluster.js';
import { buildReport } from '../../report/report.js';
import { printReport, type ReportFlags } from '../../report/formats/index.js';

export interface AuditFlags extends ReportFlags, ClusterFlags {
  readonly config?: string;
  readonly namespace?: string;
}

export async function audit(flags: AuditFlags): Promise<number> {
  const config = await loadConfig(flags.config);
  const { policies, settings } = config;
  const ownKinds = idsOf(kindsJudged(policies.filter(({ subject }) => subject === 'object')));
  // RBAC is judged by what a change takes away, and in an audit nothing changes.
  const standing = kindsJudged(policies).filter(({ apiVersion }) => !apiVersion.startsWith('rbac.'));
  const judgedKinds = new Set([...idsOf([NODE, ...standing]), ...ownKinds]);

  // The whole cluster is read even for one namespace, since host ports and grants cross namespaces.
  const subjects = new Map<string, KubeObject | undefined>();
  const { snapshot, forbidden } = await readCluster(flags, config, (object) => {
    const { kindId, key, namespace } = identityOf(object);
    const isInScope = flags.namespace === undefined || flags.namespace === namespace;
    if (!isInScope || !judgedKinds.has(kindId) || authorshipOf(object) === 'covered') return;
    // ConfigMaps are most of a cluster's bytes, and few of them concern us.
    const isPlain =
      kindId === 'ConfigMap' &&
      !ownKinds.has(kindId) &&
      !isCarrier({ value: object }) &&
      readRunkConfigs(object).length === 0;
    subjects.set(
      key,
      isPlain ? undefined : (withValue(object, ['metadata', 'managedFields'], undefined) as KubeObject),
    );
  });

  const cluster = new Cluster({ ...stateOf(snapshot, config.trim), judging: 'stored' });
  const environment: Environment = { policies, settings, cluster, stage: 'audit', now: new Date() };
  const judged = [...subjects.values()]
    .filter((object) => object !== undefined)
    .map((object) => ({ object, verdict: evaluate({ object }, environment), placeOf: () => ({ object }) }));
  const skipped = forbidden.map((file) => ({ file, reason: 'not allowed to list them in all namespaces' }));
  const nothing = { file: flags.namespace ?? 'cluster', message: 'nothing to check: found no object to judge' };
  const totals = { checked: subjects.size, skipped, errors: subjects.size === 0 ? [nothing] : [] };
  return printReport(buildReport([judged], totals, config, environment.now), flags);
}

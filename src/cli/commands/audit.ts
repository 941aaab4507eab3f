import { auditNeeds } from '../../engine/audit.js';
import { evaluate, type Environment } from '../../engine/evaluate.js';
import type { KubeObject } from '../../kube/object.js';
import { loadConfig } from '../../settings/config.js';
import { Cluster } from '../../state/cluster.js';
import { Resource } from '../../state/resource.js';
import { stateOf } from '../../state/snapshot.js';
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
  const needOf = auditNeeds(policies);

  // The whole cluster is read even for one namespace, since host ports and grants cross namespaces.
  const subjects = new Map<string, KubeObject | undefined>();
  const { snapshot, forbidden } = await readCluster(flags, config, (resource) => {
    const { key, namespace } = resource.identity;
    const need = flags.namespace === undefined || flags.namespace === namespace ? needOf(resource) : 'skip';
    if (need === 'clear') subjects.set(key, undefined);
    if (need === 'judge')
      subjects.set(key, withValue(resource.object, ['metadata', 'managedFields'], undefined) as KubeObject);
  });

  const cluster = new Cluster({ ...stateOf(snapshot, config.trim), judging: 'stored' });
  const environment: Environment = { policies, settings, cluster, stage: 'audit', now: new Date() };
  const judged = [...subjects.values()]
    .filter((object) => object !== undefined)
    .map((object) => ({
      object,
      verdict: evaluate({ resource: new Resource(object) }, environment),
      placeOf: () => ({ object }),
    }));
  const skipped = forbidden.map((file) => ({ file, reason: 'not allowed to list them in all namespaces' }));
  const nothing = { file: flags.namespace ?? 'cluster', message: 'nothing to check: found no object to judge' };
  const totals = { checked: subjects.size, skipped, errors: subjects.size === 0 ? [nothing] : [] };
  return printReport(buildReport([{ judged }], totals, config, environment.now), flags);
}

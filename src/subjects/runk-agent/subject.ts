/** Finds the Kuscia agents that an arriving object concerns. */
import type { Cluster } from '../../state/cluster.js';
import { identityOf, type KubeObject } from '../../kube/object.js';
import { RBAC_GROUP } from '../../kube/rbac/objects.js';
import type { Workload } from '../../kube/workloads/workload.js';
import { readAgent, runsKuscia, type Agent } from './agent.js';
import { readRunkConfigs, type RunkConfig } from './config.js';

/** A Role, ClusterRole or binding that is being created, changed or deleted. */
export interface RbacChange {
  readonly key: string;
  readonly before: KubeObject | undefined;
  readonly after: KubeObject | undefined;
}

/** One runk config, with a workload that mounts it. */
export type RunkSubject =
  | { readonly arrived: 'config'; readonly config: RunkConfig; readonly agent: Agent | undefined }
  | { readonly arrived: 'workload'; readonly config: RunkConfig; readonly agent: Agent }
  | { readonly arrived: 'account'; readonly config: RunkConfig; readonly agent: Agent; readonly account: KubeObject }
  | { readonly arrived: 'rbac'; readonly config: RunkConfig; readonly agent: Agent; readonly change: RbacChange };

export function agentsOf({ kind, namespace, name, kindId, key, podSets }: Workload): Agent[] {
  const running = podSets.filter(({ spec }) => runsKuscia(spec));
  if (running.length === 0) return [];
  // Copies of one template are one agent.
  const distinct = new Map(running.map((podSet) => [podSet.specPath.join(), podSet]));
  return Array.from(distinct.values(), (podSet) => readAgent({ kind, namespace, name, kindId, key }, podSet));
}

function mounts(agent: Agent, { holder, dataKey }: RunkConfig): boolean {
  return agent.mounts.some(({ key, only }) => key === holder.key && (only?.includes(dataKey) ?? true));
}

function pairsOf(agents: readonly Agent[], cluster: Cluster): { agent: Agent; config: RunkConfig }[] {
  return agents.flatMap((agent) =>
    [...new Set(agent.mounts.map(({ key }) => key))]
      .flatMap((key) => cluster.runkConfigs(key))
      .filter((config) => mounts(agent, config))
      .map((config) => ({ agent, config })),
  );
}

export function subjectsOfWorkload(workload: Workload, cluster: Cluster): RunkSubject[] {
  return pairsOf(agentsOf(workload), cluster).map((pair) => ({ arrived: 'workload', ...pair }));
}

/** For any kind but a workload. `after` is undefined for a deletion. */
export function subjectsOfChange(
  before: KubeObject | undefined,
  after: KubeObject | undefined,
  cluster: Cluster,
): RunkSubject[] {
  const object = after ?? before;
  if (!object) return [];
  const { kindId, key, namespace, name } = identityOf(object);
  if (kindId.endsWith(`.${RBAC_GROUP}`)) {
    // A new object takes nothing away, unless it is a ClusterRole that replaces the rules of an aggregated one.
    if (!before && object.kind !== 'ClusterRole') return [];
    const change = { key, before, after };
    const reached = pairsOf(cluster.agents(), cluster).filter(
      ({ config }) => (namespace ?? config.taskNamespace) === config.taskNamespace,
    );
    return reached.map((pair) => ({ arrived: 'rbac', change, ...pair }));
  }
  if (!after) return [];
  if (kindId === 'ServiceAccount') {
    const agents = cluster.agents().filter(({ account }) => account.namespace === namespace && account.name === name);
    return pairsOf(agents, cluster).map((pair) => ({ arrived: 'account', account: after, ...pair }));
  }
  if (kindId !== 'ConfigMap' && kindId !== 'Secret') return [];
  return readRunkConfigs(after).flatMap((config) => {
    const agents = cluster.agents().filter((agent) => mounts(agent, config));
    return (agents.length > 0 ? agents : [undefined]).map((agent) => ({ arrived: 'config', config, agent }) as const);
  });
}

/** Reviews that are ordinary but large. Each maker gives the stored objects, the request, and the right verdict. */
import {
  binding,
  deployment,
  EDGE,
  node,
  pod,
  RBAC,
  review,
  role,
  runkAgent,
  runkConfig,
  runkGrant,
  workload,
} from './manifests.js';

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

const POOL = 'apps.openyurt.io/nodepool';
const GROUP = 'apps.kubeedge.io/belonging-to';
const siteNode = (index) =>
  node(`n${index}`, { ...EDGE, zone: `z${index % 3}`, site: `s${index}`, [POOL]: `s${index}`, [GROUP]: `s${index}` });
const ownedBy = (owner, object) => ({ ...object, metadata: pod(object.metadata.name, { owner }).metadata });
const custom = (apiVersion, kind, spec) => ({
  apiVersion,
  kind,
  metadata: { name: 'app', namespace: 'default' },
  spec,
});

/** By kind: a workload with a copy of the Deployment on each of these sites. */
export const SITE_KINDS = {
  DeploymentGrid: ({ spec }) => custom('superedge.io/v1', 'DeploymentGrid', { gridUniqKey: 'site', template: spec }),
  YurtAppSet: ({ spec }, pools) =>
    custom('apps.openyurt.io/v1beta1', 'YurtAppSet', {
      pools,
      workload: { workloadTemplate: { deploymentTemplate: { spec } } },
    }),
  EdgeApplication: (manifest, sites) =>
    custom('apps.kubeedge.io/v1alpha1', 'EdgeApplication', {
      workloadTemplate: { manifests: [manifest] },
      workloadScope: { targetNodeGroups: sites.map((name) => ({ name })) },
    }),
};

/** A new image for a workload that runs on every site, one node to a site. The default strategy stalls there. */
export function newImageOnSites(sites, kind = 'DeploymentGrid', ports = [80]) {
  const version = (image) =>
    SITE_KINDS[kind](
      workload('Deployment', 'web', { ports, image }),
      times(sites, (index) => `s${index}`),
    );
  const running = version('app:1');
  const children = times(sites, (index) => {
    const placed = { ports, nodeSelector: { site: `s${index}` } };
    const child = ownedBy(running, workload('Deployment', `app-s${index}`, placed));
    const replicaSet = ownedBy(child, workload('ReplicaSet', `app-s${index}-abc`, placed));
    return [child, replicaSet, pod(`app-s${index}-abc-x`, { owner: replicaSet, nodeName: `n${index}`, ports })];
  });
  return {
    state: [...times(sites, siteNode), running, ...children.flat()],
    body: review(version('app:2'), running),
    allowed: false,
  };
}

/** An EdgeApplication with this many Deployments, each copied to as many node groups. */
export function manyManifests(count) {
  const object = SITE_KINDS.EdgeApplication(
    undefined,
    times(count, (index) => `s${index}`),
  );
  object.spec.workloadTemplate.manifests = times(count, (index) => deployment(`d${index}`, { ports: [1000 + index] }));
  return object;
}

export const udpRange = (count, step = 1) =>
  times(count, (index) => ({ containerPort: 2000 + index * step, hostPort: 2000 + index * step, protocol: 'UDP' }));

/** A second TURN server for nodes that already run one. */
export function portRange(count, nodes = 100) {
  const ports = udpRange(count);
  const running = workload('DaemonSet', 'turn', { ports });
  const pods = times(nodes, (index) => pod(`turn-${index}`, { owner: running, nodeName: `n${index}`, ports }));
  return {
    state: [...times(nodes, siteNode), running, ...pods],
    body: review(workload('DaemonSet', 'second', { ports })),
    allowed: false,
  };
}

export const waitingFor80 = (count) => times(count, (index) => deployment(`waiting-${index}`, { ports: [80] }));

/** One replica more than the nodes that are left once the waiting Deployments have theirs. */
export function rivals(count, nodes = count * 10) {
  const body = review(deployment('web', { ports: [80], replicas: nodes - count + 1 }));
  return { state: [...times(nodes, siteNode), ...waitingFor80(count)], body, allowed: false };
}

/** A ClusterRole that has nothing to do with the agents, each of which is granted through an aggregated role. */
export function unrelatedRole(agents, roles = agents * 5) {
  const labelled = (index) => ({
    ...role(
      undefined,
      `role-${index}`,
      index === 0 ? runkGrant('a')[0].rules : [{ apiGroups: [`g${index}`], resources: ['r'], verbs: ['get'] }],
    ),
    metadata: { name: `role-${index}`, labels: index % 10 === 0 ? { [`${RBAC}/aggregate-to-runk`]: 'true' } : {} },
  });
  const aggregationRule = { clusterRoleSelectors: [{ matchLabels: { [`${RBAC}/aggregate-to-runk`]: 'true' } }] };
  const parties = times(agents, (index) => [
    runkConfig(`p${index}`),
    runkAgent(`p${index}`),
    binding(`p${index}`, 'runk', ['ClusterRole', 'runk'], {
      kind: 'ServiceAccount',
      name: 'default',
      namespace: `p${index}`,
    }),
  ]);
  const state = [...times(roles, labelled), role(undefined, 'runk', [], { aggregationRule }), ...parties.flat()];
  return { state, body: review({ ...labelled(1), rules: [] }, labelled(1)), allowed: true };
}

/** A runk config with no task namespace, padded with other settings. */
export function largeRunkConfig(bytes) {
  const config = runkConfig('a', {});
  const padding = times(
    Math.floor(bytes / 40) - 10,
    (index) => `setting${String(index).padStart(7, '0')}: a value of some length..\n`,
  );
  config.data['kuscia.yaml'] += padding.join('');
  return { state: [runkAgent('a')], body: review(config), allowed: false };
}

/** Small objects for tests. */
import { dump } from 'js-yaml';

export const EDGE = { 'node-role.kubernetes.io/edge': '' };
export const HOSTNAME = 'kubernetes.io/hostname';
export const RBAC = 'rbac.authorization.k8s.io';

export const yaml = (...objects) =>
  objects
    .flat()
    .map((object) => dump(object, { skipInvalid: true, noRefs: true }))
    .join('---\n');

export const namespace = (name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });

export function node(
  name,
  labels: object = EDGE,
  { version = 'v1.34.3', runtime = 'containerd://2.1.4', ...spec } = {},
) {
  const resources = { pods: '110', cpu: '8', memory: '16Gi' };
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels: { [HOSTNAME]: name, ...labels } },
    spec,
    status: {
      capacity: resources,
      allocatable: resources,
      conditions: [{ type: 'Ready', status: 'True' }],
      nodeInfo: { kubeletVersion: version, containerRuntimeVersion: runtime },
    },
  };
}

/** A port is a number, for the same host and container port, or a whole entry. */
export function podSpec({ ports = [], image = 'app:1', ...rest } = {}) {
  const entries = ports.map((port) => (typeof port === 'number' ? { containerPort: port, hostPort: port } : port));
  return { containers: [{ name: 'app', image, ports: entries }], ...rest };
}

export function pod(name, { namespace = 'default', owner = undefined, phase = 'Running', ...spec } = {}) {
  const ownerReferences = owner && [
    { apiVersion: owner.apiVersion, kind: owner.kind, name: owner.metadata.name, uid: 'uid', controller: true },
  ];
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, namespace, ownerReferences },
    spec: podSpec(spec),
    status: { phase },
  };
}

/** `spec` goes into the workload's spec, and the other options into its pod's. */
export function workload(kind, name, { namespace = 'default', replicas = undefined, spec = {}, ...rest } = {}) {
  const labels = { app: name };
  const isJob = kind === 'Job' || kind === 'CronJob';
  const template = { metadata: { labels }, spec: podSpec(isJob ? { restartPolicy: 'Never', ...rest } : rest) };
  const own = {
    Job: { template, parallelism: replicas },
    CronJob: { schedule: '0 3 * * *', jobTemplate: { spec: { template, parallelism: replicas } } },
    ReplicationController: { replicas, selector: labels, template },
    DaemonSet: { selector: { matchLabels: labels }, template },
  }[kind] ?? { replicas, selector: { matchLabels: labels }, template };
  const apiVersion = isJob ? 'batch/v1' : kind === 'ReplicationController' ? 'v1' : 'apps/v1';
  return { apiVersion, kind, metadata: { name, namespace }, spec: { ...own, ...spec } };
}

/** With the Recreate strategy, so that only conflicts are in question. */
export const deployment = (name, { spec = {}, ...options } = {}) =>
  workload('Deployment', name, { ...options, spec: { strategy: { type: 'Recreate' }, ...spec } });

/** A DaemonSet on the host network. Its container is given whole, or by its arguments. */
export const hostAgent = (name, container: object, rest = {}) =>
  workload('DaemonSet', name, {
    hostNetwork: true,
    containers: [{ name: 'app', image: 'app:1', ...(Array.isArray(container) ? { args: container } : container) }],
    ...rest,
  });

export const service = (name, type, port: object) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name, namespace: 'default' },
  spec: { type, ports: [port] },
});

/** It shows that k3s ServiceLB is on. */
export const SVCLB_ACCOUNT = {
  apiVersion: 'v1',
  kind: 'ServiceAccount',
  metadata: { name: 'svclb', namespace: 'kube-system' },
};

export function kubeletConfigMap(memory) {
  const config = {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    enforceNodeAllocatable: ['pods', 'system-reserved'],
    systemReservedCgroup: '/system.slice',
    systemReserved: { cpu: '500m', memory },
  };
  return {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'kubelet-config', namespace: 'kube-system' },
    data: { kubelet: yaml(config) },
  };
}

export const SECRETS = ['PRIVATE-KEY-7f3a9c', 'DEPLOY-TOKEN-51be02'];

export function runkConfig(namespace, runk: object = { namespace }) {
  const secrets = { domainKeyData: SECRETS[0], liteDeployToken: SECRETS[1] };
  const capacity = { cpu: 4, memory: '4Gi', storage: '100Gi' };
  const config = { mode: 'lite', ...secrets, domainID: namespace, runtime: 'runk', runk, capacity };
  return {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'kuscia', namespace },
    data: { 'kuscia.yaml': yaml(config) },
  };
}

export function runkAgent(namespace, options = {}) {
  return workload('Deployment', 'agent', {
    namespace,
    containers: [
      {
        name: 'kuscia',
        image: 'secretflow/kuscia:1.1.0',
        volumeMounts: [{ name: 'config', mountPath: '/etc/kuscia' }],
      },
    ],
    volumes: [{ name: 'config', configMap: { name: 'kuscia' } }],
    ...options,
  });
}

export const role = (namespace, name, rules, rest = {}) => ({
  apiVersion: `${RBAC}/v1`,
  kind: namespace ? 'Role' : 'ClusterRole',
  metadata: { name, namespace },
  rules,
  ...rest,
});

export const binding = (namespace, name, [kind, roleName], ...subjects) => ({
  apiVersion: `${RBAC}/v1`,
  kind: namespace ? 'RoleBinding' : 'ClusterRoleBinding',
  metadata: { name, namespace },
  roleRef: { apiGroup: RBAC, kind, name: roleName },
  subjects,
});

export function runkGrant(namespace, verbs = ['get', 'list', 'watch', 'create', 'delete']) {
  return [
    role(namespace, 'runk', [{ apiGroups: [''], resources: ['pods', 'configmaps', 'secrets'], verbs }]),
    binding(namespace, 'runk', ['Role', 'runk'], { kind: 'ServiceAccount', name: 'default', namespace }),
  ];
}

/** A CRD that accepts any fields. */
export function crd(apiVersion, kind, plural, { scope = 'Namespaced', subresources = undefined } = {}) {
  const [group, name] = apiVersion.split('/');
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}`, annotations: { 'api-approved.kubernetes.io': 'unapproved, for tests' } },
    spec: {
      group,
      scope,
      names: { kind, plural },
      versions: [{ name, served: true, storage: true, schema, subresources }],
    },
  };
}

/** The AdmissionReview that an API server would send. */
export function review(object, oldObject = undefined, rest = {}) {
  const { apiVersion, kind, metadata } = object ?? oldObject;
  const [version, group = ''] = apiVersion.split('/').reverse();
  const operation = !object ? 'DELETE' : oldObject ? 'UPDATE' : 'CREATE';
  const request = {
    uid: 'uid-1',
    kind: { group, version, kind },
    name: metadata?.name,
    namespace: metadata?.namespace,
    operation,
    object,
    oldObject,
    ...rest,
  };
  return { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request };
}

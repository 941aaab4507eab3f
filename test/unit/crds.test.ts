import t from 'tap';
import { evaluate } from '../../src/index.js';
import { severity } from '../support/judge.js';
import { deployment, EDGE, node, pod, workload } from '../support/manifests.js';
import { trim } from '../support/state.js';

const SECRET = 'hunter2';
const env = [{ name: 'PASSWORD', value: SECRET }];
const inner = (options = {}) =>
  deployment('web', {
    containers: [{ name: 'app', image: 'app:1', env, ports: [{ containerPort: 80, hostPort: 80 }] }],
    ...options,
  });
const object = (apiVersion, kind, spec) => ({
  apiVersion,
  kind,
  metadata: { name: 'app', namespace: 'default' },
  spec,
});
const site = (name, place) =>
  node(name, { ...EDGE, site: place, 'apps.kubeedge.io/belonging-to': place, 'apps.openyurt.io/nodepool': place });
const pool = (name, labels) => ({
  apiVersion: 'apps.openyurt.io/v1beta2',
  kind: 'NodePool',
  metadata: { name, labels },
});
/** North has two nodes, and south has one. */
const FLEET = [
  site('n1', 'north'),
  site('n2', 'north'),
  site('s1', 'south'),
  pool('north', { size: 'big' }),
  pool('south', { size: 'small' }),
];

const edgeApp = (workloadScope, ...manifests) =>
  object('apps.kubeedge.io/v1alpha1', 'EdgeApplication', { workloadTemplate: { manifests }, workloadScope });
const appSet = (rest, workloadTweaks = [], template = inner()) =>
  object('apps.openyurt.io/v1beta1', 'YurtAppSet', {
    ...rest,
    workload: { workloadTemplate: { deploymentTemplate: template }, workloadTweaks },
  });
const oldAppSet = (pools) =>
  object('apps.openyurt.io/v1alpha1', 'YurtAppSet', {
    workloadTemplate: { statefulSetTemplate: inner() },
    topology: { pools },
  });
const oldPool = (name, replicas, patch = undefined) => ({
  name,
  replicas,
  patch,
  nodeSelectorTerm: { matchExpressions: [{ key: 'site', operator: 'In', values: [name] }] },
});
const appDaemon = (size) =>
  object('apps.openyurt.io/v1alpha1', 'YurtAppDaemon', {
    nodepoolSelector: { matchLabels: { size } },
    workloadTemplate: { deploymentTemplate: inner({ replicas: 2 }) },
  });
const grid = (rest, kind = 'DeploymentGrid') => object('superedge.io/v1', kind, { gridUniqKey: 'site', ...rest });
const two = inner({ replicas: 2 });
const patch = (path, value) => ({ patches: [{ path: `/spec/template/spec${path}`, operation: 'replace', value }] });

const table = {
  'EdgeApplication fits': [edgeApp({ targetNodeGroups: [{ name: 'north' }] }, two), 'silent'],
  'EdgeApplication in a small group': [
    edgeApp({ targetNodeGroups: [{ name: 'north' }, { name: 'south' }] }, two),
    'deny',
  ],
  'EdgeApplication replaces the nodeSelector': [
    edgeApp({ targetNodeGroups: [{ name: 'north' }] }, inner({ replicas: 2, nodeSelector: { site: 'south' } })),
    'silent',
  ],
  'EdgeApplication overrides replicas': [
    edgeApp({ targetNodeGroups: [{ name: 'south', overriders: { replicas: 1 } }] }, two),
    'silent',
  ],
  'EdgeApplication by labels': [
    edgeApp({ targetNodeLabels: [{ labelSelector: { matchLabels: { site: 'south' } } }] }, two),
    'deny',
  ],
  'EdgeApplication against itself': [
    edgeApp({ targetNodeGroups: [{ name: 'south' }] }, inner(), deployment('second', { ports: [80] })),
    'deny',
  ],
  YurtAppSet: [appSet({ pools: ['north', 'south'] }), 'silent'],
  'YurtAppSet tweaks replicas': [
    appSet({ pools: ['north', 'south'] }, [{ pools: ['south'], tweaks: { replicas: 2 } }]),
    'deny',
  ],
  'YurtAppSet tweaks the port away': [
    appSet({ pools: ['south'] }, [{ pools: ['south'], tweaks: patch('/containers/0/ports', []) }], two),
    'silent',
  ],
  'YurtAppSet tweaks something else': [
    appSet({ pools: ['south'] }, [{ pools: ['south'], tweaks: patch('/containers/0/env', env) }], two),
    'deny',
  ],
  'YurtAppSet replaces a container': [
    appSet({ pools: ['south'] }, [{ pools: ['south'], tweaks: patch('/containers/0', { env }) }], two),
    'silent',
  ],
  'YurtAppSet by selector': [appSet({ nodepoolSelector: { matchLabels: { size: 'small' } } }, [], two), 'deny'],
  'v1alpha1 YurtAppSet': [oldAppSet([oldPool('north', 2), oldPool('south', 1)]), 'silent'],
  'v1alpha1 YurtAppSet in a small pool': [oldAppSet([oldPool('south', 2, { env })]), 'deny'],
  'v1alpha1 YurtAppSet patches ports': [oldAppSet([oldPool('south', 2, { ports: [], env })]), 'silent'],
  YurtAppDaemon: [appDaemon('big'), 'silent'],
  'YurtAppDaemon in a small pool': [appDaemon('small'), 'deny'],
  'YurtAppDaemon with no known pool': [appDaemon('other'), 'silent'],
  DeploymentGrid: [grid({ template: inner().spec }), 'silent'],
  'StatefulSetGrid on a small site': [grid({ template: two.spec }, 'StatefulSetGrid'), 'deny'],
  'DeploymentGrid with a smaller template for that site': [
    grid({ template: two.spec, templatePool: { one: inner().spec }, templates: { south: 'one' } }),
    'silent',
  ],
  Rollout: [object('argoproj.io/v1alpha1', 'Rollout', inner({ replicas: 4 }).spec), 'deny'],
  'Rollout with workloadRef': [
    object('argoproj.io/v1alpha1', 'Rollout', { replicas: 4, workloadRef: { name: 'web' } }),
    'silent',
  ],
  CloneSet: [object('apps.kruise.io/v1alpha1', 'CloneSet', inner({ replicas: 4 }).spec), 'deny'],
  "another group's Deployment": [object('example.com/v1', 'Deployment', inner({ replicas: 4 }).spec), 'silent'],
};

t.test('placement, from the whole object and from what the state keeps of it', async (t) => {
  for (const [name, [each, expected]] of Object.entries(table)) {
    t.equal(severity('host-port-conflict', each, FLEET), expected, name);
    const trimmed = trim(each)?.object;
    if (!trimmed) continue;
    t.equal(severity('host-port-conflict', trimmed, FLEET), expected, `${name}, trimmed`);
    t.notMatch(JSON.stringify(trimmed), SECRET);
    t.same(trim(trimmed).object, trimmed, 'trimming again changes nothing');
  }
});

t.test('a stored CRD claims its ports once', async (t) => {
  const stored = grid({ template: inner().spec });
  const child = {
    ...inner({ nodeSelector: { site: 'north' } }),
    metadata: pod('app-north', { owner: stored }).metadata,
  };
  const wants = (place, state) =>
    severity('host-port-conflict', deployment('new', { ports: [80], nodeSelector: { site: place } }), [
      FLEET,
      stored,
      state,
    ]);
  t.equal(wants('south', []), 'deny');
  t.equal(wants('north', []), 'silent');
  t.equal(wants('north', [child, pod('p', { owner: child, nodeName: 'n1', ports: [80] })]), 'silent');
  t.same(evaluate(child, { state: [...FLEET, stored] }).findings, [], 'and its child is not judged against it');
});

t.test("OpenKruise's DaemonSet is not the built-in one of the same name", async (t) => {
  const builtIn = workload('DaemonSet', 'same', { ports: [80] });
  t.equal(
    severity('host-port-conflict', { ...builtIn, apiVersion: 'apps.kruise.io/v1alpha1' }, [FLEET, builtIn]),
    'deny',
  );
});

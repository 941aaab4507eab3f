/** `policies ports` on a state in a file. */
import t from 'tap';
import { portsOutput } from '../../src/cli/commands/ports.js';
import { deployment, EDGE, HOSTNAME, node, pod, workload } from '../support/manifests.js';
import { snapshotOf, stateFile } from '../support/stored.js';

const ports = (objects, flags = {}) => portsOutput({ state: stateFile(objects), output: 'text', ...flags });
const rows = async (...args) => (await ports(...args)).text.replace(/ {2,}/g, ' | ').split('\n').slice(1, -1);
const free = async (objects, flags) => JSON.parse((await ports(objects, { output: 'json', ...flags })).text).free;
const on = (name) => ({ nodeSelector: { [HOSTNAME]: name } });

function daemon(name, nodes, options) {
  const owner = workload('DaemonSet', name, options);
  return [owner, ...nodes.map((nodeName) => pod(`${name}-${nodeName}`, { ...options, owner, nodeName }))];
}

const service = (name, type, port) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name, namespace: 'default' },
  spec: { type, ports: [port] },
});
const balancer = daemon('svclb-web', ['kiln', 'press'], { namespace: 'kube-system', ports: [80] });
for (const { metadata } of balancer) {
  metadata.labels = {
    'svccontroller.k3s.cattle.io/svcname': 'web',
    'svccontroller.k3s.cattle.io/svcnamespace': 'default',
  };
}
const listening = (port, more = {}) => ({
  hostNetwork: true,
  containers: [{ name: 'app', image: 'app:1', args: [`--web.listen-address=127.0.0.1:${port}`], ...more }],
});

const cluster = [
  node('kiln', { ...EDGE, zone: 'north' }),
  node('press', EDGE, { version: 'v1.30.7-kubeedge-v1.20.0' }),
  daemon('metrics', ['kiln', 'press'], listening(9100, { ports: [{ containerPort: 9100 }] })),
  daemon('gpu', ['kiln'], { ...listening(9400), ...on('kiln') }),
  pod('media', {
    nodeName: 'press',
    ports: [5000, 5001, 5002].map((port) => ({ containerPort: port, hostPort: port, protocol: 'UDP' })),
  }),
  pod('done', { nodeName: 'kiln', ports: [7000], phase: 'Succeeded' }),
  workload('CronJob', 'nightly', { ports: [7001], ...on('press') }),
  [service('web', 'LoadBalancer', { port: 80 }), balancer],
  service('admin', 'NodePort', { port: 443, nodePort: 30443 }),
];

t.test('each port once, with how it is known', async (t) => {
  const expected = [
    '80/TCP | * | Service default/web | ServiceLB | all 2',
    '5000-5002/UDP | * | Pod default/media | declared | press',
    '7001/TCP | * | CronJob default/nightly (not running) | declared | press',
    '9100/TCP | * | DaemonSet default/metrics | declared | all 2',
    '9400/TCP | 127.0.0.1 | DaemonSet default/gpu | inferred (flag) | kiln',
    "10248/TCP | 127.0.0.1 | kubelet | node's daemon | kiln",
    "10250/TCP | * | kubelet | node's daemon | kiln",
    "10350/TCP | 127.0.0.1 | edgecore | node's daemon | press",
    '30443/TCP | node IP | Service default/admin | nodePort | every node',
  ];
  t.same(await rows(cluster), expected, 'from a dump');
  t.same(await rows(snapshotOf(cluster)), expected, 'from a snapshot');
  const holder = { kind: 'DaemonSet', namespace: 'default', name: 'gpu' };
  const where = { port: 9400, lastPort: 9400, protocol: 'TCP', address: '127.0.0.1', nodes: ['kiln'] };
  t.strictSame(
    JSON.parse((await ports(cluster, { port: '9400', output: 'json' })).text),
    { nodeCount: 2, ports: [{ ...where, holder, source: 'inferred', seenIn: 'flag', placed: true }] },
    'as JSON',
  );
});

t.test('the flags narrow it', async (t) => {
  const numbers = async (flags) => (await rows(cluster, flags)).map((row) => parseInt(row));
  t.same(await numbers({ node: ['press'] }), [80, 5000, 7001, 9100, 10350, 30443], '--node');
  t.same(await numbers({ selector: 'zone in (north)' }), [80, 9100, 9400, 10248, 10250, 30443], '-l');
  t.same(await numbers({ port: '5001/udp' }), [5000], '--port finds a port within a range');
  t.match((await ports(cluster, { port: '5001/TCP' })).text, /^nothing is known/, '--port minds the protocol');
  for (const [flags, message] of [
    [{ node: ['kilm'] }, /the nearest is "kiln"/],
    [{ selector: 'zone=south' }, /no node matches/],
    [{ selector: 'zone=(' }, /expected a label selector/],
    [{ port: '70000' }, /from 1 to 65535/],
  ])
    await t.rejects(ports(cluster, flags), message, JSON.stringify(flags));
});

t.test('a workload at each site makes one row', async (t) => {
  const sites = Array.from({ length: 40 }, (_, index) => `n${index + 10}`).map((name) => [
    node(name),
    daemon(name, [name], { ports: [8080], ...on(name) }),
  ]);
  const holders = 'DaemonSet default/n10, DaemonSet default/n11 and 38 more';
  t.same(await rows(sites, { port: '8080' }), [`8080/TCP | * | ${holders} | declared | all 40`], 'in the text');
  t.equal(
    JSON.parse((await ports(sites, { port: '8080', output: 'json' })).text).ports.length,
    40,
    'JSON has them all',
  );
});

t.test('--free', async (t) => {
  t.same(await free(cluster, { free: 2 }), [20000, 20001], 'it starts at 20000');
  t.same(await free(cluster, { free: 2, port: '4999' }), [4999, 5003], 'a port that is taken for UDP is passed over');
  t.same(await free(cluster, { free: 1, port: '9400' }), [9401], 'so is an inferred one');
  t.same(await free(cluster, { free: 1, port: '9400', node: ['press'] }), [9400], 'but not on other nodes');
  t.same(await free(cluster, { free: 2, port: '29999' }), [29999, 32768], 'node ports are left alone');
  const roaming = deployment('roaming', { ports: [65535] });
  const moving = [cluster, roaming, pod('roaming-1', { owner: roaming, ports: [65535], nodeName: 'kiln' })];
  t.same(
    await ports(moving, { free: 1, port: '65535', node: ['press'] }),
    { text: '', code: 1 },
    'a pod may move there',
  );
});

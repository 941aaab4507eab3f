/** Exemptions for one port, and the report of those that match nothing. */
import t from 'tap';
import { evaluate } from '../../src/index.js';
import { policies, report } from '../support/landfall.js';
import { deployment, node, pod, workload, yaml } from '../support/manifests.js';
import { scratch } from '../support/process.js';

const CONFLICT = 'host-port-conflict';
const state = [node('a'), pod('holder', { nodeName: 'a', ports: [9100, 9200] })];
const web = deployment('web', { ports: [9100, 9200] });
const forPorts = (policy, ...ports) => ports.map((port) => ({ policy, port, reason: 'r' }));
const judge = (object, exemptions) => evaluate(object, { state, settings: { exemptions } });

t.test('an exemption for a port', async (t) => {
  const { findings, exempted, allowed } = judge(web, forPorts(CONFLICT, 9100));
  t.same(
    [exempted.map(({ key }) => key), findings.map(({ key }) => key), allowed],
    [['held:9100/TCP'], ['held:9200/TCP'], false],
    'leaves the other port denied',
  );
  const [expired] = forPorts(CONFLICT, 9100).map((entry) => ({ ...entry, expires: '2020-01-01' }));
  t.same(
    judge(web, [expired]).findings.map(({ expiredExemption }) => expiredExemption?.port),
    [9100, undefined],
    'once expired, is mentioned only for its port',
  );

  const mismatch = deployment('web', { hostNetwork: true, ports: [{ containerPort: 80, hostPort: 88 }] });
  const mismatches = (port) => judge(mismatch, forPorts('host-network-port-mismatch', port)).exempted.length;
  t.same([mismatches(88), mismatches(80)], [1, 0], "means the node's port");

  const rolling = workload('Deployment', 'web', { ports: [81, 82] });
  const stalls = (...ports) => judge(rolling, forPorts('host-port-rollout', ...ports)).findings.length;
  t.same(
    [stalls(81), stalls(82), stalls(81, 82)],
    [1, 1, 0],
    'covers a stall only together with the other ports of the pod',
  );
  const crowded = (...ports) =>
    judge(deployment('web', { replicas: 2, ports: [81, 82] }), forPorts(CONFLICT, ...ports)).allowed;
  t.same([crowded(81), crowded(81, 82)], [false, true], 'and likewise too many replicas');

  const cwd = scratch({
    'web.yaml': yaml(rolling),
    'state.yaml': yaml(state),
    'landfall.yaml': yaml({
      exemptions: [...forPorts('host-port-rollout', 81), { ...forPorts('host-port-rollout', 82)[0], name: 'other' }],
    }),
  });
  t.match(
    (await policies(['test', 'web.yaml', '--state', 'state.yaml'], { cwd })).stdout,
    /port 81 is not enough for a finding about ports 81 and 82; .*\n.* port 82 matches nothing/,
    'the report says why one port is not enough',
  );

  for (const port of [0, 65536, '9100/TCP', 1.5])
    t.throws(() => judge(web, forPorts(CONFLICT, port)), /exemptions\[0\]\.port: /, `${port} is refused`);
});

t.test('an exemption that matches nothing', async (t) => {
  const [used, unused] = forPorts(CONFLICT, 9100, 9300);
  const alsoUsed = { policy: CONFLICT, namespace: 'default', reason: 'r' };
  const notListed = [
    { policy: 'runk-rbac', reason: 'its policy is off' },
    { ...unused, expires: '2020-01-01' },
  ];
  const settings = { policies: { 'runk-rbac': { mode: 'off' } }, exemptions: [used, unused, alsoUsed, ...notListed] };
  const cwd = scratch({
    'web.yaml': yaml(web),
    'state.yaml': yaml(state),
    'all.yaml': yaml(state, web),
    'landfall.yaml': yaml(settings),
  });
  const args = ['test', 'web.yaml', '--state', 'state.yaml', '--fail-on', 'warn'];
  const { code, unusedExemptions } = await report(args, { cwd });
  t.same([code, unusedExemptions], [0, [unused]], 'is listed, and fails nothing');
  for (const format of ['text', 'github', 'junit', 'sarif']) {
    const { stdout } = await policies([...args, '--output', format], { cwd });
    t.match(stdout, /from host-port-conflict for port 9300 matches nothing/, `is a note in ${format}`);
  }
  const audited = async (...more) =>
    (await report(['audit', '--state', 'all.yaml', ...more], { cwd })).unusedExemptions;
  t.same(await audited(), [unused], 'is listed by an audit');
  t.same(await audited('-n', 'default'), [], 'but not if it may match in a namespace that was left out');
});

import t from 'tap';
import { cluster, config, enforced, judge, node, nodeConfig, verdicts } from './judge.js';

const SYSTEM = { systemReservedCgroup: '/system.slice', systemReserved: { cpu: '1', memory: '2Gi' } };
const list = (...enforceNodeAllocatable: string[]) => ({ ...SYSTEM, enforceNodeAllocatable });

const MESSAGES: [object, string, string][] = [
  [
    enforced('512Mi'),
    'deny: enforcing system-reserved caps all of /system.slice at 512Mi, under the 1G floor; the kernel kills daemons at the cap',
    'remove system-reserved from enforceNodeAllocatable or use system-reserved-compressible (1.32+); else reserve at least 1G; the cgroup must exist before the kubelet starts',
  ],
  [
    enforced('512m'),
    'deny: enforcing system-reserved caps all of /system.slice at 512m (1 byte: m means thousandths), under the 1G floor; the kernel kills daemons at the cap',
    'remove system-reserved from enforceNodeAllocatable or use system-reserved-compressible (1.32+); else reserve at least 1G; the cgroup must exist before the kubelet starts',
  ],
  [
    enforced(),
    'deny: system-reserved is enforced but systemReserved reserves nothing, so the kubelet exits',
    'remove system-reserved from enforceNodeAllocatable, or set systemReserved.memory to at least 1G; the cgroup must exist before the kubelet starts',
  ],
  [
    enforced('0'),
    'warn: system-reserved is enforced with a memory of 0, so none is reserved',
    'remove system-reserved from enforceNodeAllocatable, or set systemReserved.memory to at least 1G; the cgroup must exist before the kubelet starts',
  ],
  [
    { ...enforced(), systemReserved: { cpu: '1' } },
    'warn: system-reserved is enforced with no memory, so none is reserved',
    'remove system-reserved from enforceNodeAllocatable, or set systemReserved.memory to at least 1G; the cgroup must exist before the kubelet starts',
  ],
  [
    { enforceNodeAllocatable: ['kube-reserved-compressible'], kubeReserved: { cpu: '1' } },
    'deny: kube-reserved-compressible is enforced but kubeReservedCgroup names no cgroup, so the kubelet exits',
    'remove kube-reserved-compressible from enforceNodeAllocatable, or set kubeReservedCgroup, such as /kube.slice; the cgroup must exist before the kubelet starts',
  ],
  [
    list('none', 'pods'),
    'deny: enforceNodeAllocatable has none together with pods, so the kubelet exits',
    'remove none, or list it alone',
  ],
  [
    list('Pods'),
    'deny: enforceNodeAllocatable has the unknown entry "Pods", so the kubelet exits',
    'use pods, system-reserved, kube-reserved, their -compressible forms, or none',
  ],
  [
    list('system-reserved', 'system-reserved-compressible'),
    'deny: enforceNodeAllocatable has both system-reserved and system-reserved-compressible, so the kubelet exits',
    'remove system-reserved, and keep system-reserved-compressible; the cgroup must exist before the kubelet starts',
  ],
  [
    { ...SYSTEM, reservedSystemCPUs: '0-1' },
    'deny: reservedSystemCPUs 0-1 cannot be combined with systemReservedCgroup /system.slice, so the kubelet exits',
    'remove systemReservedCgroup, or remove reservedSystemCPUs',
  ],
  [
    { cgroupsPerQOS: false },
    'deny: cgroupsPerQOS is false while enforceNodeAllocatable defaults to pods, so the kubelet exits',
    'remove cgroupsPerQOS: false, or set enforceNodeAllocatable to []',
  ],
  [
    enforced('512MB'),
    'deny: systemReserved.memory is "512MB", which is not a quantity, so the kubelet exits',
    'write 512Mi',
  ],
  [{ kubeReserved: { cpu: '-1' } }, 'deny: kubeReserved.cpu is negative (-1), so the kubelet exits', 'remove the sign'],
  [
    { kubeReserved: { pid: 1000 } },
    'deny: kubeReserved.pid is the unquoted 1000 where a string is needed, so the kubelet exits',
    'write "1000"',
  ],
  [
    { kubeReserved: { storage: '1Gi' } },
    'deny: kubeReserved cannot reserve "storage", so the kubelet exits',
    'reserve only cpu, memory, ephemeral-storage and pid',
  ],
  [
    { ...enforced('2Gi'), cgroupDriver: 'systemd', systemReservedCgroup: '/sshd.service' },
    'deny: the systemd driver reads systemReservedCgroup as /sshd.service.slice, which does not exist, so the kubelet exits',
    'name a slice, such as /system.slice, and run the daemons in it; the cgroup must exist before the kubelet starts',
  ],
];

t.test('messages', async (t) => {
  for (const [fields, message, fix] of MESSAGES) {
    const found = judge({ 'config.yaml': config(fields) }).map((each) => [
      `${each.severity}: ${each.message}`,
      each.fix,
    ]);
    t.strictSame(found, [[message, fix]], message);
  }
});

t.test('silence', async (t) => {
  for (const fields of [
    enforced('1G'),
    enforced('1000Mi'),
    enforced('${MEMORY}'),
    { ...enforced(), systemReserved: '{{ reserved }}' },
    { enforceNodeAllocatable: ['${WHAT}'], cgroupsPerQOS: false },
    { systemReserved: { memory: '1Mi' } },
    { ...list('system-reserved-compressible'), systemReserved: { cpu: '1', memory: '1Mi' } },
    { cgroupsPerQOS: false, enforceNodeAllocatable: ['none'] },
    { ...enforced('2Gi'), systemReservedCgroup: '/sshd.service' },
    { cgroupDriver: 'systemd', kubeReservedCgroup: '/kubelet.service' },
    { EnforceNodeAllocatable: ['system-reserved'] },
    { reservedSystemCPUs: '0', systemReservedCgroup: '' },
  ]) {
    t.strictSame(verdicts({ 'config.yaml': config(fields) }), [], JSON.stringify(fields));
  }
});

t.test('the floors are settings', async (t) => {
  const files = { 'config.yaml': config(enforced('1Gi')) };
  t.strictSame(verdicts(files, { floors: { minSystemMemory: '2Gi' } }), ['deny under-floor/systemReserved']);
});

t.test('compressible entries need 1.32', async (t) => {
  const files = { 'config.yaml': config(list('system-reserved-compressible')) };
  const key = 'too-new/system-reserved-compressible';
  t.strictSame(verdicts({ ...files, 'kubeadm.yaml': cluster('v1.31.9') }), [`deny ${key}`]);
  t.strictSame(verdicts({ ...files, 'kubeadm.yaml': cluster('v1.32.0') }, { nodes: [node('v1.31.9')] }), []);
  t.strictSame(verdicts(files, { nodes: [node('v1.31.9')] }), [`deny ${key}`]);
  const mixed = { nodes: [node('v1.31.9'), node('v1.32.1')] };
  t.strictSame(verdicts(files, mixed), [`deny ${key}`]);
  const pool = { 'pool.yaml': nodeConfig({ config: list('system-reserved-compressible') }) };
  t.strictSame(verdicts(pool, mixed), [`warn ${key}`]);
  t.strictSame(verdicts(files, { nodes: [node('v1.30.7-kubeedge-v1.20.0'), node('v1.32.1')] }), []);
});

t.test('an update keeps the key, and a smaller size is worse', async (t) => {
  const files = { 'config.yaml': config(enforced('300Mi')) };
  const [now] = judge(files);
  const [before] = judge(files, { replacement: config(enforced('400Mi')) });
  t.equal(now?.key, before?.key);
  t.ok(Number(now?.magnitude) > Number(before?.magnitude));
});

/** What else stops a kubelet, and the defaults that each platform brings to it. */
import { gzipSync } from 'node:zlib';
import t from 'tap';
import {
  cluster,
  config,
  enforced,
  judge,
  node,
  nodeClass,
  nodeConfig,
  object,
  openShift,
  textOf,
  unit,
  verdicts,
} from './judge.js';
import type { Files, Options } from './judge.js';

const file = (fields: object) => ({ 'config.yaml': config(fields) });
const flags = (text: string) => ({ 'kubelet.service': unit(text) });
const hard = (threshold: unknown) => file({ evictionHard: { 'memory.available': threshold } });
const BAD_HARD = ['deny invalid/evictionHard.memory.available'];
const soft = { evictionSoft: { 'memory.available': '1Gi' } };
const twice = file({ enforceNodeAllocatable: ['pods', 'pods'] });
const memory = (total: string, more = {}) => ({
  memoryManagerPolicy: 'Static',
  kubeReserved: { memory: '1Gi' },
  reservedMemory: [{ numaNode: 0, limits: { memory: total } }],
  ...more,
});
const diskOnly = { evictionHard: { 'nodefs.available': '5%' } };
const sized = (capacity: object) => ({ nodes: [{ ...node('v1.34.0'), capacity }] }) as Options;
const inSlice = {
  ...file({ ...enforced('2Gi'), systemReservedCgroup: '/daemons.slice' }),
  ...flags('--config=/config.yaml'),
};
const MISSING = ['warn missing-cgroup/systemReservedCgroup'];
const staticCpu = { cpuManagerPolicy: 'static' };
const kind = (fields: object) => ({ 'kind.yaml': object('kind.x-k8s.io/v1alpha4', 'Cluster', fields) });
const patch = (fields: object) => textOf({ kind: 'KubeletConfiguration', ...fields });
const k3d = (...args: [string, string][]) => ({
  'k3d.yaml': object('k3d.io/v1alpha5', 'Simple', {
    options: {
      k3s: { extraArgs: args.map(([arg, filter]) => ({ arg: `--kubelet-arg=${arg}`, nodeFilters: [filter] })) },
    },
  }),
});
const k0sProfile = (values: object) => ({ spec: { workerProfiles: [{ name: 'a', values }] } });
const talos = (list: string[], more = {}) => ({
  machine: { ...more, kubelet: { extraConfig: { enforceNodeAllocatable: list } } },
});
const small = { path: '/var/lib/kubelet/config.yaml', content: textOf(config(enforced('300Mi'))) };
const UNDER = 'under-floor/systemReserved';

const TABLE: Record<string, [Files, string[], Options?]> = {
  'a threshold of 0': [hard('0'), BAD_HARD],
  'a threshold over 100%': [hard('101%'), BAD_HARD],
  'a threshold with a wrong unit': [hard('100MB'), BAD_HARD],
  'an unquoted threshold': [hard(100), BAD_HARD],
  '0% turns a threshold off': [hard('0%'), []],
  'a fraction of a percent': [hard('7.5%'), []],
  'a threshold flag': [flags('--eviction-hard=memory.available<1Gi,nodefs.available<10%%'), []],
  'a threshold flag with =': [
    flags('--eviction-hard=memory.available=1Gi'),
    ['deny invalid/evictionHard.memory.available=1Gi'],
  ],
  'a soft threshold that is off needs no grace period': [file({ evictionSoft: { 'pid.available': '0%' } }), []],
  'a grace period without a unit': [
    file({ ...soft, evictionSoftGracePeriod: { 'memory.available': '90' } }),
    ['deny invalid/evictionSoftGracePeriod.memory.available'],
  ],
  'a flag gives the grace period': [
    { ...file(soft), ...flags('--config=/a --eviction-soft-grace-period=memory.available=1m30s') },
    [],
  ],
  'an unseen file may give the grace period': [
    { 'conf.d/a.conf': config(soft) },
    ['warn no-grace-period/memory.available'],
  ],
  'a minimum reclaim may be 0Mi': [file({ evictionMinimumReclaim: { 'memory.available': '0Mi' } }), []],
  'a minimum reclaim may not be 0%': [
    file({ evictionMinimumReclaim: { 'pid.available': '0%' } }),
    ['deny invalid/evictionMinimumReclaim.pid.available'],
  ],
  'an entry twice on 1.31': [{ ...twice, 'k.yaml': cluster('v1.31.0') }, ['deny repeated/pods']],
  'an entry twice on 1.30': [{ ...twice, 'k.yaml': cluster('v1.30.9') }, []],
  'an entry twice on a hidden version': [{ ...twice, 'k.yaml': cluster('${V}') }, ['warn repeated/pods']],
  'a flag replaces the list of the file': [
    { ...file({ enforceNodeAllocatable: ['pods'] }), ...flags('--config=/a --enforce-node-allocatable=pods') },
    [],
  ],
  'a list of CPUs': [file({ reservedSystemCPUs: '0-1,4' }), []],
  'a range of CPUs that runs backwards': [file({ reservedSystemCPUs: '3-1' }), ['deny invalid/reservedSystemCPUs']],
  'the static CPU policy with 0 reserved': [file({ ...staticCpu, kubeReserved: { cpu: '0' } }), ['deny static-cpu']],
  'the static CPU policy with a list of CPUs': [file({ ...staticCpu, reservedSystemCPUs: '0' }), []],
  'the static CPU policy in a drop-in': [{ 'conf.d/a.conf': config(staticCpu) }, ['warn static-cpu']],
  'nodeadm reserves CPU': [{ 'a.yaml': nodeConfig({ config: staticCpu }) }, []],
  'OpenShift reserves CPU': [{ 'a.yaml': openShift('KubeletConfig', { kubeletConfig: staticCpu }) }, []],
  'Talos reserves CPU': [{ 'a.yaml': { machine: { type: 'worker', kubelet: { extraConfig: staticCpu } } } }, []],
  'Kubespray reserves CPU': [{ 'group_vars/all.yml': { kubelet_cpu_manager_policy: 'static' } }, []],
  'a policy in the wrong case': [file({ memoryManagerPolicy: 'static' }), ['deny invalid/memoryManagerPolicy']],
  'reserved memory counts the default threshold': [file(memory('1124Mi')), []],
  'reserved memory forgets the default threshold': [file(memory('1Gi')), ['deny static-memory']],
  'another threshold drops the default': [file(memory('1Gi', diskOnly)), []],
  'unless the defaults are merged': [file(memory('1124Mi', { ...diskOnly, mergeDefaultEvictionSettings: true })), []],
  'a drop-in keeps the default threshold': [{ ...file(memory('1124Mi')), 'conf.d/a.conf': config(diskOnly) }, []],
  'a percentage leaves the sum open': [file(memory('2Gi', { evictionHard: { 'memory.available': '5%' } })), []],
  'no reserved memory at all': [file({ memoryManagerPolicy: 'Static' }), ['deny static-memory']],
  'reserved memory over two NUMA nodes': [
    flags('--memory-manager-policy=Static --kube-reserved=memory=1948Mi --reserved-memory=0:memory=1Gi;1:memory=1Gi'),
    [],
  ],
  'reservations that just fit': [file({ kubeReserved: { memory: '924Mi' } }), [], sized({ memory: '1Gi' })],
  'reservations that just do not': [
    file({ kubeReserved: { memory: '925Mi' } }),
    ['warn over-capacity/memory'],
    sized({ memory: '1Gi' }),
  ],
  'more CPU than there is': [file({ kubeReserved: { cpu: '100' } }), ['warn over-capacity/cpu'], sized({ cpu: '4' })],
  'a percentage of the disk': [
    file({ kubeReserved: { 'ephemeral-storage': '95Gi' } }),
    ['warn over-capacity/ephemeral-storage'],
    sized({ 'ephemeral-storage': '100Gi' }),
  ],
  'a slice that nothing creates': [inSlice, MISSING],
  'without the unit, nothing is known of it': [{ 'config.yaml': inSlice['config.yaml'] }, []],
  'a slice with a unit': [{ ...inSlice, 'daemons.slice': '[Slice]' }, []],
  'a slice that another service runs in': [
    { ...inSlice, 'sshd.service.d/a.conf': '[Service]\nSlice=daemons.slice' },
    [],
  ],
  'a slice that a script makes': [{ ...inSlice, 'a.sh': 'mkdir -p /sys/fs/cgroup/{cpu,memory}/daemons.slice' }, []],
  'a script that makes another slice': [{ ...inSlice, 'a.sh': 'mkdir -p /sys/fs/cgroup/other.slice' }, MISSING],
  "kind's workers get the first node's config": [
    kind({ nodes: [{ role: 'control-plane' }, { role: 'worker', kubeadmConfigPatches: [patch(enforced('1Mi'))] }] }),
    [],
  ],
  "kind's patch for the cluster": [kind({ kubeadmConfigPatches: [patch(enforced('1Mi'))] }), [`deny node 0/${UNDER}`]],
  'k3d has no memory threshold': [
    k3d(
      ['memory-manager-policy=Static', 'all'],
      ['kube-reserved=memory=1Gi', 'agent:*'],
      ['reserved-memory=0:memory=1Gi', 'agent:0'],
    ),
    [],
  ],
  "k3d's servers do not get the agents' flags": [
    k3d(['cpu-manager-policy=static', 'server:*'], ['kube-reserved=cpu=1', 'agent:*']),
    ['deny server:*/static-cpu'],
  ],
  "k0s's cgroup can be cleared": [
    {
      'a.yaml': object(
        'k0s.k0sproject.io/v1beta1',
        'ClusterConfig',
        k0sProfile({ reservedSystemCPUs: '0', kubeReservedCgroup: '' }),
      ),
    },
    [],
  ],
  'k0sctl holds the same profiles': [
    {
      'a.yaml': object('k0sctl.k0sproject.io/v1beta1', 'Cluster', {
        spec: { k0s: { config: k0sProfile(enforced('1Mi')) } },
      }),
    },
    [`deny a/${UNDER}`],
  ],
  'a Talos patch repeats an entry': [
    { 'worker.yaml': talos(['pods'], { type: 'worker' }), 'patches/a.yaml': talos(['pods', '${MORE}']) },
    ['deny repeated/pods'],
  ],
  'a Talos patch that is already applied': [
    { 'worker.yaml': talos(['pods'], { type: 'worker' }), 'patches/a.yaml': talos(['pods']) },
    [],
  ],
  'Karpenter has no expression for a wrong unit': [
    { 'a.yaml': nodeClass({ kubelet: { kubeReserved: { memory: '512MB' } } }) },
    ['deny invalid/kubeReserved.memory'],
  ],
  'cloud-init writes a config': [{ 'a.yaml': { write_files: [small] } }, [`deny ${UNDER}`]],
  'cloud-init in a file without an extension': [
    { 'user-data': `#cloud-config\n${textOf({ write_files: [small] })}` },
    [`deny ${UNDER}`],
  ],
  'cloud-init writes a packed k3s config': [
    {
      'a.yaml': {
        write_files: [
          {
            path: '/etc/rancher/k3s/config.yaml',
            encoding: 'gz+b64',
            content: gzipSync('kubelet-arg: kube-reserved=cpu=x').toString('base64'),
          },
        ],
      },
    },
    ['deny invalid/kubeReserved.cpu'],
  ],
  'cloud-init then edits the config': [
    { 'a.yaml': { write_files: [small], runcmd: [`yq -i '.systemReserved.memory = "2Gi"' ${small.path}`] } },
    [`warn ${UNDER}`],
  ],
};

for (const [name, [files, expected, options]] of Object.entries(TABLE))
  t.strictSame(verdicts(files, options), expected, name);

const said = (files: Files, options?: Options) =>
  judge(files, options).map(({ message, fix }) => `${message} | ${fix}`);
t.match(
  said(file({ evictionHard: { 'memory.avaliable': '1Gi' } })),
  [/"memory.avaliable".* such as memory\.available$/],
  'the nearest signal is offered',
);
t.match(said(file(memory('1Gi'))), [/total exactly 1124Mi, and it totals 1Gi/], 'both totals are given');
t.match(
  said(file({ kubeReserved: { memory: '2Gi' } }), sized({ memory: '2Gi' })),
  [/take 2Gi \+ 100Mi of memory, more than the capacity of v1.34.0 \(2Gi\)/],
  'the Node and its capacity are named',
);

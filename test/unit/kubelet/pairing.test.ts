import t from 'tap';
import {
  config,
  configMap,
  controlPlane,
  enforced,
  extraArgs,
  kubeadm,
  kubeadmConfig,
  nodeClass,
  nodeConfig,
  object,
  openShift,
  textOf,
  unit,
  verdicts,
  type Files,
} from './judge.js';

const SMALL = ['deny under-floor/systemReserved'];
const UNSEEN = ['warn no-reservation/systemReserved', 'warn no-cgroup/systemReservedCgroup'];
const ENFORCE = '--enforce-node-allocatable=pods,system-reserved';
const small = config(enforced('400Mi'));
const large = config(enforced('2Gi'));
const sized = (memory: string | null) => config({ systemReserved: { memory } });
const kops = (kind: string, spec: object) => object('kops.k8s.io/v1alpha2', kind, { spec });
const kopsSmall = { ...enforced('400Mi'), enforceNodeAllocatable: 'pods,system-reserved' };
const talos = (type: string | undefined, extraConfig: object) => ({ machine: { type, kubelet: { extraConfig } } });
const spray = 'kubelet_enforce_node_allocatable: pods, system-reserved\nsystem_reserved: true\n';
const eksctl = (amiFamily: string | undefined, kubeletExtraConfig: object) =>
  object('eksctl.io/v1alpha5', 'ClusterConfig', { nodeGroups: [{ name: 'web', amiFamily, kubeletExtraConfig }] });
const patchFile = { path: '/patches/kubeletconfiguration.yaml', content: textOf(enforced('400Mi')) };

const TABLE: Record<string, [Files, string[]]> = {
  'drop-ins apply in name order': [
    { 'config.yaml': large, 'conf.d/20-b.conf': sized('1Mi'), 'conf.d/10-a.conf': sized('3Gi') },
    SMALL,
  ],
  'a drop-in merges maps': [{ 'config.yaml': small, 'conf.d/a.conf': config({ systemReserved: { cpu: '1' } }) }, SMALL],
  'a drop-in replaces lists': [
    { 'config.yaml': small, 'conf.d/a.conf': config({ enforceNodeAllocatable: ['pods'] }) },
    [],
  ],
  'only *.conf is a drop-in': [{ 'config.yaml': small, 'kubelet.conf.d/a.yaml': sized('3Gi') }, SMALL],
  'a unit without --config-dir loads no drop-in': [
    { 'config.yaml': small, 'conf.d/a.conf': sized('3Gi'), 'kubelet.service': unit('--config=/config.yaml') },
    SMALL,
  ],
  'an unseen --config-dir may supply the size': [
    { 'config.yaml': config(enforced()), 'kubelet.service': unit('--config=/config.yaml --config-dir=/d') },
    ['warn no-reservation/systemReserved'],
  ],
  'a flag replaces the whole map': [
    { 'config.yaml': small, 'default/kubelet': 'KUBELET_EXTRA_ARGS=--system_reserved cpu=1' },
    ['warn no-memory/systemReserved'],
  ],
  'a repeated list flag appends': [
    {
      'config.yaml': small,
      'default/kubelet': `KUBELET_EXTRA_ARGS="${ENFORCE} --enforce-node-allocatable=kube-reserved-compressible --kube-reserved=cpu=1 --kube-reserved-cgroup=/k"`,
    },
    SMALL,
  ],
  'an empty list flag enforces nothing': [
    { 'kubelet.service': unit('--cgroups-per-qos=false --enforce-node-allocatable=""') },
    [],
  ],
  'flags alone are a fragment': [{ 'default/kubelet': `KUBELET_EXTRA_ARGS=${ENFORCE}` }, UNSEEN],
  'a whole command line without --config is not': [
    { 'kubelet.service': unit(ENFORCE) },
    UNSEEN.map((each) => each.replace('warn', 'deny')),
  ],
  'an unseen variable may hold --config': [{ 'kubelet.service': unit(`$ARGS ${ENFORCE}`) }, UNSEEN],
  'a variable that ExecStart does not use': [
    { 'kubelet.service': unit('--v=2'), 'default/kubelet': `KUBELET_EXTRA_ARGS=${ENFORCE}` },
    [],
  ],
  'an environment file overrides Environment=': [
    {
      'kubelet.service.d/a.conf': `[Service]\nEnvironment="KUBELET_EXTRA_ARGS=${ENFORCE}"`,
      'default/kubelet': 'KUBELET_EXTRA_ARGS=',
    },
    [],
  ],
  'a variable inside a flag': [
    { 'kubelet.service': `${unit('--system-reserved=memory=${M}')}Environment=M=1MB` },
    ['deny invalid/systemReserved.memory'],
  ],
  'templates in flags': [
    { 'kubelet.service': unit(`${ENFORCE} --system-reserved-cgroup {{ a | f("b c") }} --system-reserved=\${R:-a,b}`) },
    [],
  ],
  "another service's flags": [{ 'other.service': `[Service]\nAfter=kubelet\nExecStart=/bin/other ${ENFORCE}` }, []],
  '--config picks among configs': [
    {
      'a.yaml': small,
      'b.yaml': config({}),
      'kubelet.service': unit('--config=/etc/a.yaml --system-reserved=memory=2Gi'),
    },
    [],
  ],
  'the nearest config': [{ 'a/config.yaml': small, 'a/conf.d/a.conf': sized('3Gi'), 'b/config.yaml': small }, SMALL],
  'equally near configs are judged alone': [
    { 'a.yaml': large, 'b.yaml': large, 'default/kubelet': `KUBELET_EXTRA_ARGS=${ENFORCE}` },
    UNSEEN,
  ],
  'init and join are judged apart': [
    {
      'config.yaml': small,
      'init.yaml': kubeadm('InitConfiguration', extraArgs({ 'system-reserved': 'memory=2Gi' })),
      'join.yaml': kubeadm('JoinConfiguration', {}),
    },
    SMALL,
  ],
  'a patch deletes with null': [
    { 'config.yaml': small, 'p/kubeletconfiguration.yaml': { systemReserved: { memory: null } } },
    ['deny no-reservation/systemReserved'],
  ],
  'a JSON patch': [
    {
      'config.yaml': large,
      'p/kubeletconfiguration+json.json': [{ op: 'replace', path: '/systemReserved/memory', value: '1Mi' }],
    },
    SMALL,
  ],
  'a JSON patch that appends': [
    {
      'p/kubeletconfiguration+json.json': [{ op: 'add', path: '/enforceNodeAllocatable/-', value: 'system-reserved' }],
    },
    UNSEEN,
  ],
  'a ConfigMap that holds a drop-in': [
    { 'a.yaml': configMap({ '10-a.conf': textOf(config(enforced())) }) },
    ['warn 10-a.conf/no-reservation/systemReserved'],
  ],
  'Cluster API: a patch applies to the phase that names its folder': [
    {
      'a.yaml': controlPlane('v1.33.0', {
        files: [patchFile],
        initConfiguration: { patches: { directory: '/patches/' } },
        joinConfiguration: extraArgs({}),
      }),
    },
    ['deny init/under-floor/systemReserved'],
  ],
  'Cluster API: contentFrom is unseen': [
    {
      'a.yaml': kubeadmConfig({
        files: [
          { path: '/etc/kubelet.yaml', content: textOf(config(enforced())) },
          { path: patchFile.path, contentFrom: {} },
        ],
      }),
    },
    ['warn join/no-reservation/systemReserved'],
  ],
  'OpenShift supplies the cgroup and a size': [
    { 'a.yaml': openShift('KubeletConfig', { kubeletConfig: { enforceNodeAllocatable: ['system-reserved'] } }) },
    [],
  ],
  'OpenShift sizes over what is written': [
    { 'a.yaml': openShift('KubeletConfig', { autoSizingReserved: true, kubeletConfig: enforced('1Mi') }) },
    [],
  ],
  'OpenShift may reserve CPUs': [
    { 'a.yaml': openShift('KubeletConfig', { kubeletConfig: { reservedSystemCPUs: '0' } }) },
    [],
  ],
  "Karpenter's own fields win over user data": [
    {
      'a.yaml': nodeClass({
        kubelet: { systemReserved: { memory: '1Mi' } },
        userData: textOf(nodeConfig({ config: enforced('2Gi') })),
      }),
    },
    SMALL,
  ],
  'nodeadm supplies kubeReserved': [
    { 'a.yaml': nodeConfig({ config: { enforceNodeAllocatable: ['kube-reserved'] } }) },
    [],
  ],
  'nodeadm names both cgroups': [
    { 'a.yaml': nodeConfig({ flags: ['--reserved-cpus=0'] }) },
    ['deny reserved-cpus/systemReservedCgroup', 'deny reserved-cpus/kubeReservedCgroup'],
  ],
  'eksctl on Amazon Linux': [{ 'a.yaml': eksctl(undefined, { enforceNodeAllocatable: ['kube-reserved'] }) }, []],
  'eksctl on Ubuntu': [
    { 'a.yaml': eksctl('Ubuntu2204', { enforceNodeAllocatable: ['kube-reserved'] }) },
    ['deny web/no-cgroup/kubeReservedCgroup'],
  ],
  'kOps: a group raises the size': [
    {
      'c.yaml': kops('Cluster', { kubelet: kopsSmall }),
      'g.yaml': kops('InstanceGroup', { kubelet: { systemReserved: { memory: '2Gi' } } }),
    },
    [],
  ],
  'kOps: the control plane builds on kubelet': [
    {
      'c.yaml': kops('Cluster', {
        kubelet: { systemReserved: { memory: '1Mi' } },
        masterKubelet: { ...kopsSmall, systemReserved: undefined },
      }),
    },
    ['deny control plane/under-floor/systemReserved'],
  ],
  'kOps: a group alone is a fragment': [
    { 'g.yaml': kops('InstanceGroup', { kubelet: { enforceNodeAllocatable: 'system-reserved' } }) },
    UNSEEN,
  ],
  'k3s: + appends': [
    {
      'config.yaml': { 'kubelet-arg': ['system-reserved=memory=1Mi', 'system-reserved-cgroup=/s'] },
      'config.yaml.d/a.yaml': { 'kubelet-arg+': ENFORCE.slice(2) },
    },
    SMALL,
  ],
  'k3s: without + it replaces': [
    { 'config.yaml': { 'kubelet-arg': [ENFORCE.slice(2)] }, 'config.yaml.d/a.yaml': { 'kubelet-arg': ['v=2'] } },
    [],
  ],
  'Talos: a patch raises the default': [
    {
      'worker.yaml': talos('worker', enforced()),
      'patches/a.yaml': talos(undefined, { systemReserved: { memory: '2Gi' } }),
    },
    [],
  ],
  'Talos: any reservation drops the default': [
    { 'worker.yaml': talos('worker', { ...enforced(), systemReserved: { cpu: '1' } }) },
    ['warn no-memory/systemReserved'],
  ],
  'Talos: a patch alone is a fragment': [
    { 'a.yaml': talos(undefined, enforced()) },
    ['warn under-floor/systemReserved'],
  ],
  'Kubespray: the default size': [{ 'group_vars/all': spray }, SMALL],
  'Kubespray: k8s_cluster wins over all': [
    {
      'group_vars/all/all.yml': `${spray}system_memory_reserved: 1Mi`,
      'group_vars/k8s_cluster/a.yml': 'system_memory_reserved: 2Gi',
    },
    [],
  ],
  'Kubespray: a host shrinks it': [
    { 'group_vars/all.yml': `${spray}system_memory_reserved: 2Gi`, 'host_vars/a.yml': 'system_memory_reserved: 1Mi' },
    SMALL,
  ],
  'Kubespray: loose files of one folder complete each other': [
    { 'a.yml': spray, 'b.yml': 'system_memory_reserved: 2Gi' },
    [],
  ],
  'Kubespray: loose files that overlap are alternatives': [
    { 'a.yml': spray, 'b.yml': `${spray}system_memory_reserved: 2Gi` },
    SMALL,
  ],
  'Kubespray: no cgroup without the switch': [
    {
      'vars.yml':
        'kubelet_enforce_node_allocatable: system-reserved\nsystem_memory_reserved: 2Gi\nsystem_reserved_cgroups: /s',
    },
    ['deny no-cgroup/systemReservedCgroup'],
  ],
};

for (const [name, [files, expected]] of Object.entries(TABLE)) t.strictSame(verdicts(files), expected, name);

t.test('files that can be combined in too many ways get one warning', async (t) => {
  const filesOf = (count) =>
    Object.fromEntries([
      ['config.yaml', small],
      ...Array.from({ length: count }, (_, index) => [
        [`join-${index}.yaml`, kubeadm('JoinConfiguration', extraArgs({ v: `${index}` }))],
        [`unit-${index}/kubelet.service`, unit('--config=/config.yaml --config-dir=/d')],
        [`site-${index}/conf.d/a.conf`, config({ maxPods: 50 })],
      ]).flat(),
    ]);
  t.same([...new Set(verdicts(filesOf(3)))], SMALL, 'a few are judged');
  t.same(verdicts(filesOf(100)), ['warn unchecked'], 'a million are not');
});

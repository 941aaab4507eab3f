import { FolderIndex } from '../../../text/folder-index.js';
import { Embedded } from '../embedded.js';
import { configLayer, fieldLayer } from '../formats/config.js';
import { flag, flagsLayer } from '../formats/flags.js';
import type { Layer } from '../layer.js';
import { textAt, type Cursor } from '../origin.js';
import { declaredVersion, type NodeDescription } from '../node-description.js';
import { readDocker, readToml, type RuntimeFile } from '../runtimes.js';
import type { Carrier } from './carrier.js';

/** kOps passes the list to the flag as one string, and leaves an empty one out. */
function kubeletLayer(kubelet: Cursor): Layer {
  const { value, origin } = kubelet.at('enforceNodeAllocatable');
  if (typeof value !== 'string') return configLayer(kubelet);
  const others = configLayer(kubelet, 'enforceNodeAllocatable');
  return value === '' ? others : [...others, ...flagsLayer(flag('enforce-node-allocatable', value, origin))];
}

function controlPlaneLayer(cluster: Cursor): Layer {
  return ['masterKubelet', 'controlPlaneKubelet'].flatMap((field) => kubeletLayer(cluster.at('spec', field)));
}

function isControlPlane(group: Cursor): boolean {
  return /^(?:master|control-?plane)$/i.test(group.at('spec', 'role').string ?? '');
}

function runtimeFilesOf(cluster: Cursor): RuntimeFile[] | undefined {
  const { string: override, origin } = cluster.at('spec', 'containerd', 'configOverride');
  const options = cluster.at('spec', 'docker', 'execOpt');
  const files = [
    ...(override === undefined ? [] : readToml('containerd.toml', textAt(origin, override), new Embedded())),
    ...(options.value == null ? [] : [readDocker('daemon.json', options)]),
  ];
  return files.length > 0 ? files : undefined;
}

function descriptionOf(reportedOn: Cursor, cluster: Cursor | undefined, controlPlane: boolean): NodeDescription {
  const own = reportedOn === cluster ? [] : kubeletLayer(reportedOn.at('spec', 'kubelet'));
  const common = {
    origin: reportedOn.origin,
    scope: controlPlane ? 'control plane' : '',
    isPool: reportedOn !== cluster,
  };
  if (!cluster) return { ...common, layers: [own], fragment: true };
  return {
    ...common,
    layers: [
      fieldLayer('containerRuntime', cluster.at('spec', 'containerRuntime')),
      kubeletLayer(cluster.at('spec', 'kubelet')),
      controlPlane ? controlPlaneLayer(cluster) : [],
      own,
    ],
    defaultDriver: { by: 'kOps', driver: 'systemd' },
    version: declaredVersion(cluster.at('spec', 'kubernetesVersion')),
    runtimeFiles: runtimeFilesOf(cluster),
  };
}

function clusterOf(group: Cursor, clusters: readonly Cursor[]): Cursor | undefined {
  const name = group.at('metadata', 'labels', 'kops.k8s.io/cluster').string;
  const named = clusters.filter((cluster) => name === undefined || cluster.at('metadata', 'name').string === name);
  const near = new FolderIndex(named).nearest(group.file);
  return near.length === 1 ? near[0] : undefined;
}

export const kops: Carrier = {
  together(documents) {
    const clusters = documents.filter((each) => each.at('kind').value === 'Cluster');
    const groups = documents
      .filter((each) => each.at('kind').value === 'InstanceGroup' && each.at('spec', 'role').value !== 'Bastion')
      .map((group) => ({ group, cluster: clusterOf(group, clusters), controlPlane: isControlPlane(group) }));
    // A cluster's own settings are judged only for a role that none of its groups stands for.
    const ungrouped = clusters.flatMap((cluster) =>
      (controlPlaneLayer(cluster).length > 0 ? [false, true] : [false])
        .filter((role) => !groups.some((each) => each.cluster === cluster && each.controlPlane === role))
        .map((role) => descriptionOf(cluster, cluster, role)),
    );
    return [
      ...groups.map(({ group, cluster, controlPlane }) => descriptionOf(group, cluster, controlPlane)),
      ...ungrouped,
    ];
  },
};

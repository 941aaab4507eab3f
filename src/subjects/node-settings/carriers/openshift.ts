/** The Machine Config Operator's objects. */
import type { Version } from '../../../kube/version.js';
import { hasPlaceholder } from '../../../text/unknown.js';
import type { NodeDescription } from '../node-description.js';
import type { Embedded } from '../embedded.js';
import { configLayer } from '../formats/config.js';
import { defaultsLayer, merge, type Defaults, type Layer } from '../layer.js';
import { describeWrittenNodes, readWrittenFiles, type WrittenFiles, type FileToWrite } from '../written-files.js';
import { textAt, type Cursor } from '../origin.js';
import type { Carrier } from './carrier.js';

/** At least 1Gi and 500m, and more on larger nodes. */
const SIZED: Defaults = { 'systemReserved.memory': undefined, 'systemReserved.cpu': undefined };
const PLATFORM: Defaults = { ...SIZED, containerRuntime: 'crio' };

/** OpenShift 4.22 runs this kubelet, and is the first to name a cgroup (templates/worker/01-worker-kubelet). */
const NAMES_CGROUP_SINCE: Version = [1, 35];

/** What 4.22 does to a config that reserves CPUs (generateKubeletIgnFiles in pkg/controller/kubelet-config). */
const WITHOUT_SYSTEM_CGROUP: Layer = [
  { set: 'systemReservedCgroup' },
  { put: 'enforceNodeAllocatable', key: 'system-reserved' },
  { put: 'enforceNodeAllocatable', key: 'system-reserved-compressible' },
];

type OnOpenShift = Pick<NodeDescription, 'layers' | 'earlier' | 'defaultDriver' | 'isPool'>;

/** `forReservedCpus` is laid over settings that reserve CPUs, from 4.22. */
function onOpenShift({ origin }: Cursor, own: readonly Layer[], forReservedCpus: Layer): OnOpenShift {
  const cpus = merge(own).reservedSystemCPUs;
  const layers = [defaultsLayer('OpenShift', origin, PLATFORM), ...own];
  const cgroup = defaultsLayer('OpenShift', origin, { systemReservedCgroup: cpus ? undefined : '/system.slice' });
  return {
    layers: [cgroup, ...layers, cpus && cpus.text !== '' ? forReservedCpus : []],
    earlier: { before: NAMES_CGROUP_SINCE, layers },
    defaultDriver: { by: 'OpenShift', driver: 'systemd' },
    isPool: true,
  };
}

export const openShiftKubeletConfig: Carrier = {
  descriptions(object) {
    const config = configLayer(object.at('spec', 'kubeletConfig'));
    const autoSizing = object.at('spec', 'autoSizingReserved').value;
    const sizing = defaultsLayer(
      'OpenShift',
      object.origin,
      autoSizing === true || hasPlaceholder(autoSizing) ? SIZED : {},
    );
    return [{ origin: object.origin, ...onOpenShift(object, [config, sizing], WITHOUT_SYSTEM_CGROUP) }];
  },
};

function storedFile(file: Cursor, embedded: Embedded): FileToWrite {
  return {
    path: file.at('path').string ?? '',
    open() {
      const { string: url = '', origin } = file.at('contents', 'source');
      const comma = url.indexOf(',');
      if (!url.startsWith('data:') || comma === -1) return hasPlaceholder(url) ? textAt(origin, url) : undefined;
      const gzip = file.at('contents', 'compression').value === 'gzip';
      const data = url.slice(comma + 1);
      if (!url.slice(0, comma).endsWith(';base64')) return embedded.decode(data, origin, { transfer: 'percent', gzip });
      const unescaped = embedded.decode(data, origin, { transfer: 'percent' })?.content ?? '';
      return embedded.decode(unescaped, origin, { transfer: 'base64', gzip });
    },
  };
}

function unitFiles(unit: Cursor, embedded: Embedded): FileToWrite[] {
  const name = unit.at('name').string ?? '';
  const dropIns = unit.at('dropins').items();
  return [unit, ...dropIns].flatMap((each) => {
    const { string: content, origin } = each.at('contents');
    const path = each === unit ? name : `${name}.d/${each.at('name').string ?? ''}`;
    return content === undefined ? [] : { path, open: () => embedded.decode(content, origin) };
  });
}

function writtenFilesOf(object: Cursor, embedded: Embedded): WrittenFiles {
  const files = object.at('spec', 'config', 'storage', 'files').items();
  const units = object.at('spec', 'config', 'systemd', 'units').items();
  return readWrittenFiles(
    [...files.map((file) => storedFile(file, embedded)), ...units.flatMap((unit) => unitFiles(unit, embedded))],
    embedded,
  );
}

export const machineConfig: Carrier = {
  descriptions(object, embedded) {
    const written = writtenFilesOf(object, embedded);
    if (written.nodeFiles.length === 0) return [];
    return describeWrittenNodes(written, object.origin, embedded).map((description) => ({
      ...description,
      ...onOpenShift(object, description.layers, []),
    }));
  },
};

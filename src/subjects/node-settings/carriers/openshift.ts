/** The Machine Config Operator's objects. */
import type { Embedded } from '../embedded.js';
import { configLayer } from '../formats/config.js';
import { defaultsLayer, type Defaults, type Layer } from '../layer.js';
import { describeWrittenNodes, readWrittenFiles, type WrittenFiles, type FileToWrite } from '../written-files.js';
import type { Cursor } from '../origin.js';
import type { Carrier } from './carrier.js';

/** At least 1Gi, and more on larger nodes. */
const SIZED: Defaults = { 'systemReserved.memory': undefined };

function platformLayer(object: Cursor, config: Layer): Layer {
  // Every performance profile reserves CPUs, and the platform's own cgroup name does not stand in its way.
  const reservesCpus = config.some((change) => 'set' in change && change.set === 'reservedSystemCPUs');
  return defaultsLayer('OpenShift', object.origin, {
    ...SIZED,
    systemReservedCgroup: reservesCpus ? undefined : '/system.slice',
    containerRuntime: 'crio',
  });
}

const defaultDriver = { by: 'OpenShift', driver: 'systemd' };

export const openShiftKubeletConfig: Carrier = {
  descriptions(object) {
    const config = configLayer(object.at('spec', 'kubeletConfig'));
    const isAutoSized = object.at('spec', 'autoSizingReserved').value === true;
    const sizing = defaultsLayer('OpenShift', object.origin, isAutoSized ? SIZED : {});
    const layers = [platformLayer(object, config), config, sizing];
    return [{ origin: object.origin, layers, defaultDriver, isPool: true }];
  },
};

function storedFile(file: Cursor, embedded: Embedded): FileToWrite {
  return {
    path: file.at('path').string ?? '',
    open() {
      const { string: url = '', origin } = file.at('contents', 'source');
      const comma = url.indexOf(',');
      if (!url.startsWith('data:') || comma === -1) return undefined;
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
      layers: [platformLayer(object, description.layers.flat()), ...description.layers],
      defaultDriver,
      isPool: true,
    }));
  },
};

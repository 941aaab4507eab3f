/** Talos machine configs, and the strategic merge patches that `talosctl` lays over them. */
import { at, isFields, type Fields } from '../../../text/value.js';
import { configLayer } from '../formats/config.js';
import { flagsLayer, namedFlags } from '../formats/flags.js';
import { defaultsLayer, merge } from '../layer.js';
import type { Cursor } from '../origin.js';
import { byFolder, pair, type Group } from '../pairing.js';
import { declaredVersion, type NodeDescription } from '../node-description.js';
import type { Carrier } from './carrier.js';

const RESERVED_MEMORY = new Map([
  ['worker', '384Mi'],
  ['join', '384Mi'],
  ['controlplane', '512Mi'],
  ['init', '512Mi'],
]);

export function isTalosConfig(value: Fields): boolean {
  return isFields(at(value, ['machine', 'kubelet'])) || (value.version === 'v1alpha1' && isFields(value.machine));
}

/** A patch has neither a type nor a version. */
function isWhole(document: Cursor): boolean {
  return (document.at('machine', 'type').string ?? document.at('version').string) !== undefined;
}

function descriptionsOf(documents: Group<Cursor>): NodeDescription[] {
  const [first] = documents;
  if (!first) return [];
  const kubelets = documents.map((each) => each.at('machine', 'kubelet'));
  const configs = kubelets.map((kubelet) => configLayer(kubelet.at('extraConfig')));
  const memory = RESERVED_MEMORY.get(first.at('machine', 'type').string ?? 'worker');
  // Talos fills in systemReserved only when extraConfig gives none of it.
  const isSized = merge(configs).systemReserved.entries.size === 0;
  const image = kubelets.map((kubelet) => kubelet.at('image')).findLast(({ string }) => string);
  return [
    {
      origin: first.origin,
      layers: [
        ...configs,
        defaultsLayer('Talos', first.origin, isSized ? { 'systemReserved.memory': memory } : {}),
        flagsLayer(kubelets.flatMap((kubelet) => namedFlags(kubelet.at('extraArgs')))),
      ],
      fragment: !isWhole(first),
      defaultDriver: { by: 'Talos', driver: 'cgroupfs' },
      version: image && declaredVersion(image, image.string?.split('@')[0]?.split(':').at(-1)),
      // Talos configures its own containerd.
      runtimeFiles: [],
    },
  ];
}

export const talos: Carrier = {
  together(documents) {
    const configs = documents.filter(isWhole).map((config) => [config]);
    const groups = pair(configs, byFolder(documents.filter((each) => !isWhole(each))));
    // Without a config to apply them to, the patches of one folder may be for different machines.
    return groups.flatMap((group) =>
      group.some(isWhole) ? descriptionsOf(group) : group.flatMap((one) => descriptionsOf([one])),
    );
  },
};

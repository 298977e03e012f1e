"""Molecules as points in a space where like ones are near: by message passing or fingerprints."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem, DataStructs, rdBase
from rdkit.Chem import GetMolFrags, GetPeriodicTable, rdFingerprintGenerator

from screenvoi import limits
from screenvoi.arrays import Floats, squared_distances
from screenvoi.reading.text import Unreadable

WIDTH = 512  # so wide that the draw of the fixed weights hardly matters
STEPS = 3  # bonds that a message travels
BOND_KINDS = ("SINGLE", "DOUBLE", "TRIPLE", "AROMATIC")  # any other counts as single
STEREO_DISTANCE = 0.1  # between stereoisomers, in shares of the usual one between the molecules


def molecule(smiles: str) -> Any:
    with rdBase.BlockLogs():
        found = None if " " in smiles else Chem.MolFromSmiles(smiles)
    if found is None or not 0 < found.GetNumAtoms() <= limits.ATOMS:
        raise Unreadable(
            f"'{smiles[:60]}' is not a valid SMILES of up to {limits.ATOMS} atoms. Correct it, or "
            "leave it blank."
        )
    return found


def by_fingerprints(molecules: Sequence[Any]) -> Floats:
    """Tanimoto similarities of Morgan counts, radius 2, lowered for stereoisomers."""
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2)
    prints = [morgan.GetSparseCountFingerprint(each) for each in molecules]
    gram = np.array([DataStructs.BulkTanimotoSimilarity(each, prints) for each in prints])
    return _with_stereoisomers_apart(gram, molecules)


def by_message_passing(molecules: Sequence[Any]) -> Floats:
    """Inner products of readouts from a network with fixed random weights.

    A dozen molecules cannot train it, so only the use made of the readout is learned, in Stan.
    """
    rng, inputs = np.random.default_rng(0), len(_atom_features(molecules[0].GetAtomWithIdx(0)))
    embed = rng.normal(size=(inputs, WIDTH)).astype(np.float32)
    shape = (STEPS, 1 + len(BOND_KINDS), WIDTH, WIDTH)
    weights = rng.standard_normal(shape, np.float32) / np.float32(np.sqrt(WIDTH))
    readouts = np.array([_readout(each, embed, weights) for each in molecules], float)
    return _with_stereoisomers_apart(readouts @ readouts.T, molecules)


def _with_stereoisomers_apart(gram: Floats, molecules: Sequence[Any]) -> Floats:
    """Turn part of each stereoisomer's vector in a direction of its own. Others do not move.

    As a feature of an atom, one stereocentre would be lost in a molecule the size of a ligand.
    """

    def same(marks: bool) -> NDArray[np.bool_]:
        copies = [Chem.Mol(each) for each in molecules]
        for copy in copies:
            for atom in copy.GetAtoms():
                atom.SetAtomMapNum(0)
            if not marks:
                Chem.RemoveStereochemistry(copy)
        names = np.array([Chem.MolToSmiles(copy) for copy in copies])
        return names[:, None] == names

    identical, size = same(marks=True), np.diag(gram)
    has_isomer = (same(marks=False) & ~identical).any(axis=1)
    usual = squared_distances(gram)[1] or size.mean()
    own = has_isomer * np.minimum(STEREO_DISTANCE * usual, size) / 2
    kept = np.sqrt(1 - own / size)
    return gram * np.outer(kept, kept) + identical * np.sqrt(np.outer(own, own))


def _readout(mol: Any, embed: Floats, weights: Floats) -> NDArray[Any]:
    # An atom hears itself, and its neighbours through a separate channel for each kind of bond.
    hears = np.zeros((weights.shape[1], mol.GetNumAtoms(), mol.GetNumAtoms()), np.float32)
    np.fill_diagonal(hears[0], 1)
    for bond in mol.GetBonds():
        kind, ends = str(bond.GetBondType()), [bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()]
        hears[1 + (BOND_KINDS.index(kind) if kind in BOND_KINDS else 0), ends, ends[::-1]] = 0.7
    states = [np.array([_atom_features(atom) for atom in mol.GetAtoms()], np.float32) @ embed]
    for step in weights:
        states.append(np.maximum((hears @ states[-1] @ step).sum(0), 0))
    atoms = np.hstack([state / np.linalg.norm(state, axis=1, keepdims=True) for state in states])
    # Each component is pooled alone, so that a counter-ion is not lost beside a large partner.
    return np.sum([atoms[list(part)].sum(0) / np.sqrt(len(part)) for part in GetMolFrags(mol)], 0)


def _atom_features(atom: Any) -> Floats:
    table, number = GetPeriodicTable(), atom.GetAtomicNum()
    kinds = [  # valence electrons and size make potassium a relative of caesium
        (number, 119),
        (table.GetNOuterElecs(number), 18),
        (atom.GetDegree(), 7),
        (atom.GetTotalNumHs(), 5),
    ]
    amounts = [table.GetRcovalent(number), atom.GetFormalCharge()]
    flags = [atom.GetIsAromatic(), atom.IsInRing()]
    return np.concatenate([*(np.arange(size) == kind for kind, size in kinds), amounts, flags])

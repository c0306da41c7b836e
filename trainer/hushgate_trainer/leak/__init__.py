"""The shadow-model attack: can a model's weights tell which value of a column was commoner?"""

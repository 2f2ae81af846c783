# Notebook 09 switches to this profile when IMAGES is set, so that no other profile shrinks the recipe.
extends: paper
description: Your own images, with the recommended recipe at full scale
own_images: {example: null}
